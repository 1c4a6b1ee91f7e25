// The export dialog.

import { apiUrl } from "./api.js";
import { $, el, plural, render } from "./dom.js";
import { startJob } from "./jobs.js";
import { jobRunning, state, watch } from "./store.js";

const form = $("export-form");
let outcomeAfter = 0; // the outcomes of jobs up to this number are not shown
let requestError = null;

const finishedVideos = () => state.project.videos.filter(({ results }) => results?.complete);

export function openExport() {
  if (!finishedVideos().length) return;
  outcomeAfter = state.project.job?.number ?? 0;
  requestError = null;
  show();
  $("export-dialog").showModal();
}

function outcome() {
  const { job } = state.project;
  if (requestError) return [el("span.bad", {}, requestError)];
  if (jobRunning()) {
    if (job.kind !== "export") return ["Other work is going on. Export when it has finished.", el("progress")];
    return [job.stage, el("progress", { value: job.fraction })];
  }
  if (job?.kind !== "export" || job.number <= outcomeAfter) return [];
  if (job.state === "failed") return [el("span.bad", {}, job.message)];
  return job.state === "done"
    ? [el("span.good", {}, "Written."), ...job.notes.map((note) => el("span.warn", {}, ` ${note}`))]
    : [];
}

/** The last export stays in view, in the dialog and in the panel. */
function showLast() {
  const last = state.project.last_export;
  for (const container of document.querySelectorAll(".last-export")) {
    container.hidden = !last;
    if (!last) continue;
    const link = el("a", { href: apiUrl("download", { name: last.name }), download: "" }, "Download");
    render(container, [
      el("span.muted", {}, "Last export"),
      el("code.grow.clip", { title: last.path }, el("bdi", {}, last.path)),
      link,
    ]);
  }
}

function show() {
  const finished = finishedVideos();
  const stale = finished.filter(({ results }) => results.stale).length;
  const warning = finished.some(({ results }) => results.other_classes)
    ? "The classes have changed since the last run. Run again first, or the export has the classes as they were."
    : stale > 0 && `${plural(stale, "video")} would gain from another run with your latest examples.`;
  $("export-open").disabled = !finished.length;
  $("export-start").disabled = jobRunning();
  render($("export-scope"), [
    `${finished.length} of ${plural(state.project.videos.length, "video")} finished. `,
    "Frames that you drew are exported as drawn. ",
    warning && el("span.warn", {}, warning),
  ]);
  render($("export-outcome"), outcome());
  showLast();
  const { format, validation, boxes, pixel_size: pixelSize } = form.elements;
  const chosen = state.project.formats.find(({ name }) => name === format.value);
  validation.disabled = boxes.disabled = !chosen.data_set;
  pixelSize.disabled = !chosen.measures;
}

async function start(event) {
  event.preventDefault();
  const {
    every,
    min_score: minScore,
    validation = 0,
    boxes = false,
    ...texts
  } = Object.fromEntries(new FormData(form));
  const choice = {
    ...texts,
    every: Number(every),
    min_score: minScore / 100,
    validation: validation / 100,
    boxes: Boolean(boxes),
  };
  requestError = null;
  requestError = await startJob("export", choice).then(
    () => null,
    (error) => error.message,
  );
  show();
}

export function mountExports() {
  render(
    $("export-formats"),
    state.project.formats.map(({ name, title, summary }, index) =>
      el(
        "label",
        {},
        el("input", { type: "radio", name: "format", value: name, checked: index ? null : "" }),
        el("span", {}, title, el("small", {}, summary)),
      ),
    ),
  );
  $("export-open").onclick = openExport;
  form.onsubmit = start;
  form.onchange = show;
  watch(["project"], show);
}
