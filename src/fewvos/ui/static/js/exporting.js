// The export dialog.

import { $, el, fill, plural } from "./dom.js";
import { startJob } from "./running.js";
import { jobRunning, state, watch } from "./store.js";

const form = $("export-form");
let outcomeAfter = 0; // the outcomes of jobs up to this number are old news
let refusal = null;

const finishedVideos = () => state.project.videos.filter(({ results }) => results?.complete);

export function openExport() {
  if (!finishedVideos().length) return;
  outcomeAfter = state.project.job?.number ?? 0;
  refusal = null;
  show();
  $("export-dialog").showModal();
}

function outcome() {
  const { job } = state.project;
  if (refusal) return [el("span.bad", {}, refusal)];
  if (jobRunning())
    return [job.kind === "run" ? "A run is going. Export when it has finished." : job.stage, el("progress")];
  if (job?.kind !== "export" || job.number <= outcomeAfter) return [];
  if (job.state === "failed") return [el("span.bad", {}, job.message)];
  return job.state === "done" ? [el("span.good", {}, "Written to "), el("code", {}, job.message)] : [];
}

function show() {
  const finished = finishedVideos();
  const stale = finished.filter(({ results }) => results.stale).length;
  const warning = finished.some(({ results }) => results.other_classes)
    ? "The classes have changed since the last run. Run again first, or the export has the classes as they were."
    : stale > 0 && `${plural(stale, "video")} would gain from another run with your latest examples.`;
  $("export-open").disabled = !finished.length;
  $("export-start").disabled = jobRunning();
  fill($("export-scope"), [
    `${finished.length} of ${plural(state.project.videos.length, "video")} finished. Frames that you drew are exported as drawn. `,
    warning && el("span.warn", {}, warning),
  ]);
  fill($("export-outcome"), outcome());
  const { format, validation, boxes } = form.elements;
  validation.disabled = boxes.disabled = !state.project.formats.find(({ name }) => name === format.value).data_set;
}

async function start(event) {
  event.preventDefault();
  const { format, every = 1, confident = 0, validation = 0, boxes = false } = Object.fromEntries(new FormData(form));
  const choice = {
    format,
    every: Number(every),
    confident: confident / 100,
    validation: validation / 100,
    boxes: Boolean(boxes),
  };
  refusal = await startJob("export", choice).then(
    () => null,
    (error) => error.message,
  );
  show();
}

export function mountExporting() {
  fill(
    $("export-formats"),
    state.project.formats.map(({ name, title, summary }, place) =>
      el(
        "label",
        {},
        el("input", { type: "radio", name: "format", value: name, checked: place ? null : "" }),
        el("span", {}, title, el("small", {}, summary)),
      ),
    ),
  );
  $("export-open").onclick = openExport;
  form.onsubmit = start;
  form.onchange = show;
  watch(["project"], show);
}
