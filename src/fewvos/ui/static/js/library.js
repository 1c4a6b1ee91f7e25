// The lists of videos and examples, and adding files to them.

import { address, request } from "./api.js";
import { $, clock, el, emptyNote, fill, iconButton, plural } from "./dom.js";
import { editsDone, forgetHistories } from "./editor.js";
import { icon } from "./icons.js";
import { go, openVideo } from "./navigation.js";
import { complain, confirmed, notify } from "./notices.js";
import { flush } from "./outbox.js";
import { command, refresh } from "./project.js";
import { className, colourOf, jobRunning, keyOf, state, subjectOf, watch } from "./store.js";

export const thumbnail = (subject, version) =>
  el("img", { src: address("thumbnail", { ...subject, version }), alt: "", loading: "lazy" });

function videoStatus({ name, problem, results, frames, rate }) {
  const { job } = state.project;
  if (jobRunning() && job.video === name) return el("progress", { value: job.video_share, "aria-label": "Progress" });
  if (problem) return el("small.bad", {}, "Cannot be read");
  if (job?.failures[name]) return el("small.bad", {}, "The run failed here");
  if (!frames) return el("small.muted", {}, "Opening…");
  if (!results) return el("small.muted", {}, `${clock(frames / rate)} · not run`);
  if (!results.complete) return el("small.warn", {}, `Stopped at ${Math.floor((100 * results.done) / frames)}%`);
  if (results.stale) return el("small.warn", {}, "Out of date");
  const found = Object.entries(results.found).map(([label, count]) =>
    el(
      "span",
      { title: `${className(label)}: in ${plural(count, "frame")}` },
      el("i.dot", { colour: colourOf(label) }),
      `${Math.max(1, Math.round((100 * count) / results.done))}% `,
    ),
  );
  return el("small.muted", {}, found.length ? [...found, found.length === 1 && "of frames"] : "Nothing found");
}

function videoRow(video) {
  const { name, problem, frames } = video;
  const title = problem ?? state.project.job?.failures[name] ?? name;
  return el(
    "li",
    {},
    el(
      "button.card",
      { "aria-current": name === state.target?.video, title, onclick: () => openVideo(name) },
      frames
        ? thumbnail({ video: name, frame: 0 }, video.version)
        : el("span.no-picture.muted", {}, icon(problem ? "alert" : "film")),
      el("span.grow", {}, el("b.clip", {}, name), videoStatus(video)),
    ),
  );
}

async function removeExample(example) {
  const text = "The next run will not learn from it. Its files move to .fewvos/removed.";
  if (!(await confirmed("Remove this example?", text, "Remove"))) return;
  await editsDone();
  await flush();
  await command("examples/remove", { name: example.name });
  forgetHistories();
}

function exampleTile(example) {
  const subject = subjectOf(example);
  const title = example.video ? `${example.video}, frame ${example.frame}` : example.name;
  const negative = example.drawn
    ? `not ${example.speaks_for.map((label) => className(label)).join(", ")}`
    : "Not drawn yet";
  const dots = example.labels.slice(0, 4).map((label) => el("i.dot", { colour: colourOf(label) }));
  const caption = example.labels.length
    ? [...dots, example.labels.length === 1 ? className(example.labels[0]) : `${example.labels.length} classes`]
    : negative;
  return el(
    "li",
    {},
    el(
      "button.card",
      { "aria-current": keyOf(subject) === keyOf(state.target), title, onclick: () => go(subject) },
      thumbnail({ ...subject, masks: true }, example.version),
      el("small.clip.muted", {}, caption),
    ),
    iconButton("trash", `Remove ${title}`, () => removeExample(example), "remove"),
  );
}

let listedFor = null;

function show() {
  const { videos, examples } = state.project;
  const onExample =
    examples.some((example) => keyOf(subjectOf(example)) === keyOf(state.target)) && keyOf(state.target);
  const reasons = [state.project, state.target?.video, onExample];
  if (reasons.every((reason, place) => reason === listedFor?.[place])) return; // nothing changes from frame to frame
  const moved = listedFor?.[1] !== reasons[1];
  listedFor = reasons;
  $("video-count").textContent = videos.length || "";
  $("example-count").textContent = examples.length || "";
  fill($("videos"), videos.length ? videos.map(videoRow) : [emptyNote("No videos", "Drop some on this page.")]);
  const note = emptyNote("No examples yet", "Each frame or photograph that you draw on is saved here.");
  fill($("examples"), examples.length ? examples.map(exampleTile) : [note]);
  if (moved) $("videos").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
}

async function addFiles(files, kindOf) {
  let last = null;
  for (const file of files) {
    const notice = notify(`Copying ${file.name}…`);
    try {
      last = await (await request("POST", `${kindOf(file)}/add`, { query: { name: file.name }, body: file })).json();
    } catch (error) {
      complain(error.message);
    }
    notice.remove();
  }
  await refresh();
  if (last) go(last);
}

function mountFileChooser(button, input, kind) {
  button.onclick = () => input.click();
  input.onchange = () => addFiles([...input.files], () => kind).finally(() => (input.value = ""));
}

export function mountLibrary() {
  mountFileChooser($("add-video"), $("video-files"), "videos");
  mountFileChooser($("add-photo"), $("photo-files"), "photos");
  document.ondragstart = () => false; // a thumbnail is not a photograph to add
  document.ondragover =
    document.ondragleave =
    document.ondrop =
      (event) => {
        event.preventDefault();
        document.body.classList.toggle("dropping", event.type === "dragover");
        const kindOf = (file) => (file.type.startsWith("image/") ? "photos" : "videos");
        if (event.type === "drop") addFiles([...event.dataTransfer.files], kindOf);
      };
  watch(["project", "target"], show);
}
