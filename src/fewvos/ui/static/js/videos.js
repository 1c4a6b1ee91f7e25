// The list of videos, by folder, with a search and the files that cannot be read or are left out.

import { address } from "./api.js";
import { $, clock, el, emptyNote, fill, fillList, percent, plural } from "./dom.js";
import { icon } from "./icons.js";
import { openVideo } from "./navigation.js";
import { className, colourOf, currentVideo, jobRunning, state, watch } from "./store.js";

const SEARCH_FROM = 7; // videos: fewer all show at once
let onlyTroubled = false;
let listedFor = [];

export const thumbnail = (subject, version) =>
  el("img", { src: address("thumbnail", { ...subject, version }), alt: "", loading: "lazy" });

export const baseName = (name) => name.slice(name.lastIndexOf("/") + 1);
const folderOf = (name) => name.slice(0, Math.max(0, name.lastIndexOf("/")));
const troubleOf = ({ name, problem }) => problem ?? state.project.job?.failures[name];

function listed() {
  const words = $("video-search").value.toLowerCase().split(/\s+/);
  const matches = (video) => words.every((word) => video.name.toLowerCase().includes(word));
  return state.project.videos.filter((video) => matches(video) && (!onlyTroubled || troubleOf(video)));
}

export function stepVideo(direction) {
  const videos = listed();
  const next = videos[videos.indexOf(currentVideo()) + direction];
  if (next) openVideo(next.name);
}

export function searchVideos() {
  $("video-search").hidden = false;
  $("video-search").select();
}

function status({ name, problem, results, frames, rate }) {
  const { job } = state.project;
  if (jobRunning() && job.video === name) return el("progress", { value: job.video_share, "aria-label": "Progress" });
  if (problem) return el("small.bad", {}, "Cannot be read");
  if (job?.failures[name]) return el("small.bad", {}, "The run failed here");
  if (!frames) return el("small.muted", {}, "Opening…");
  if (!results) return el("small.muted", {}, `${rate ? clock(frames / rate) : plural(frames, "frame")} · not run`);
  if (!results.complete) return el("small.warn", {}, `Stopped at ${Math.floor((100 * results.done) / frames)}%`);
  if (results.stale) return el("small.warn", {}, "Out of date");
  const found = Object.entries(results.found).map(([id, count]) =>
    el(
      "span",
      { title: `${className(Number(id))}: in ${plural(count, "frame")}` },
      el("i.dot", { colour: colourOf(Number(id)) }),
      `${percent(Math.max(0.01, count / results.done))} `,
    ),
  );
  return el("small.muted", {}, found.length ? [...found, found.length === 1 && "of frames"] : "Nothing found");
}

function row(video) {
  const { name, problem, frames } = video;
  return el(
    "li",
    {},
    el(
      "button.card",
      { "aria-current": name === state.target?.video, title: troubleOf(video) ?? name, onclick: () => openVideo(name) },
      frames
        ? thumbnail({ video: name, frame: 0 }, video.version)
        : el("span.no-picture.muted", {}, icon(problem ? "alert" : "film")),
      el("span.grow", {}, el("b.clip", {}, baseName(name)), status(video)),
    ),
  );
}

/** A long path is cut at its start, since its end tells it from the others. */
const heading = (folder, count) =>
  el(
    "li.folder",
    { title: folder },
    el("span.clip", {}, el("bdi", {}, folder || "This folder")),
    el("small", {}, count),
  );

function showTroubles() {
  const { videos, left_out: leftOut } = state.project;
  const troubled = videos.filter(troubleOf).length;
  onlyTroubled &&= troubled > 0;
  const toggle = () => {
    onlyTroubled = !onlyTroubled;
    show();
  };
  const explain = () => {
    fill(
      $("left-out"),
      leftOut.files.map(({ name, reason }) => el("li", {}, el("code", {}, name), ` is ${reason}.`)),
    );
    $("left-out-dialog").showModal();
  };
  fill($("video-troubles"), [
    troubled && el("button.plain.small.bad", { onclick: toggle, "aria-pressed": onlyTroubled }, `${troubled} broken`),
    leftOut.count && el("button.plain.small", { onclick: explain }, `${leftOut.count} left out`),
  ]);
}

function show() {
  const { videos } = state.project;
  showTroubles();
  const folders = Map.groupBy(listed(), ({ name }) => folderOf(name));
  const headed = videos.some(({ name }) => folderOf(name));
  const rows = [...folders].flatMap(([folder, group]) => [headed && heading(folder, group.length), ...group.map(row)]);
  const note = videos.length ? emptyNote("No such video", "") : emptyNote("No videos", "Drop some on this page.");
  fillList($("videos"), rows.length ? rows : [note]);
  $("video-count").textContent = videos.length || "";
  if (videos.length >= SEARCH_FROM) $("video-search").hidden = false;
}

function follow() {
  const reasons = [state.project, state.target?.video];
  if (reasons.every((reason, place) => reason === listedFor[place])) return; // nothing changes from frame to frame
  const moved = listedFor[1] !== reasons[1];
  listedFor = reasons;
  show();
  if (moved) $("videos").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
}

export function mountVideos() {
  $("video-search").oninput = show;
  $("video-search").onkeydown = ({ key, target }) => {
    if (key !== "Enter" || !listed().length) return;
    openVideo(listed()[0].name);
    target.blur();
  };
  watch(["project", "target"], follow);
}
