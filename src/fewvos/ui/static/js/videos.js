// The list of videos, by folder, with a search and the files that cannot be read or are left out.

import { apiUrl } from "./api.js";
import { $, clock, el, emptyNote, percent, plural, render, renderList } from "./dom.js";
import { icon } from "./icons.js";
import { openVideo } from "./navigation.js";
import { className, colourOf, currentVideo, jobRunning, state, watch } from "./store.js";

const MIN_VIDEOS_FOR_SEARCH = 7; // videos: fewer all show at once
let onlyBroken = false;
let listedFor = [];

export const thumbnail = (subject, version) =>
  el("img", { src: apiUrl("thumbnail", { ...subject, version }), alt: "", loading: "lazy" });

export const baseName = (name) => name.slice(name.lastIndexOf("/") + 1);
const folderOf = (name) => name.slice(0, Math.max(0, name.lastIndexOf("/")));
const errorOf = ({ name, error }) => error ?? state.project.job?.failures[name];

function listed() {
  const words = $("video-search").value.toLowerCase().split(/\s+/);
  const matches = (video) => words.every((word) => video.name.toLowerCase().includes(word));
  return state.project.videos.filter((video) => matches(video) && (!onlyBroken || errorOf(video)));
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

function status({ name, error, results, frames, rate }) {
  const { job } = state.project;
  if (jobRunning() && job.video === name)
    return el("progress", { value: job.video_fraction, "aria-label": "Progress" });
  if (error) return el("small.bad", {}, "Cannot be read");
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
  const { name, error, frames } = video;
  return el(
    "li",
    {},
    el(
      "button.card",
      { "aria-current": name === state.target?.video, title: errorOf(video) ?? name, onclick: () => openVideo(name) },
      frames
        ? thumbnail({ video: name, frame: 0 }, video.version)
        : el("span.no-picture.muted", {}, icon(error ? "alert" : "film")),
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

function showProblems() {
  const { videos, left_out: leftOut } = state.project;
  const broken = videos.filter(errorOf).length;
  onlyBroken &&= broken > 0;
  const toggle = () => {
    onlyBroken = !onlyBroken;
    show();
  };
  const explain = () => {
    render(
      $("left-out"),
      leftOut.files.map(({ name, reason }) => el("li", {}, el("code", {}, name), ` is ${reason}.`)),
    );
    $("left-out-dialog").showModal();
  };
  render($("video-problems"), [
    broken && el("button.plain.small.bad", { onclick: toggle, "aria-pressed": onlyBroken }, `${broken} broken`),
    leftOut.count && el("button.plain.small", { onclick: explain }, `${leftOut.count} left out`),
  ]);
}

function show() {
  const { videos } = state.project;
  showProblems();
  const folders = Map.groupBy(listed(), ({ name }) => folderOf(name));
  const headed = videos.some(({ name }) => folderOf(name));
  const rows = [...folders].flatMap(([folder, group]) => [headed && heading(folder, group.length), ...group.map(row)]);
  const note = videos.length ? emptyNote("No such video", "") : emptyNote("No videos", "Drop some on this page.");
  renderList($("videos"), rows.length ? rows : [note]);
  $("video-count").textContent = videos.length || "";
  if (videos.length >= MIN_VIDEOS_FOR_SEARCH) $("video-search").hidden = false;
}

function follow() {
  const inputs = [state.project, state.target?.video];
  if (inputs.every((input, index) => input === listedFor[index])) return; // nothing changes from frame to frame
  const moved = listedFor[1] !== inputs[1];
  listedFor = inputs;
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
