// The export dialog.

import { address } from "./api.js";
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
  if (jobRunning()) {
    if (job.kind !== "export") return ["Other work is going on. Export when it has finished.", el("progress")];
    return [job.stage, el("progress", { value: job.share })];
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
  for (const place of document.querySelectorAll(".last-export")) {
    place.hidden = !last;
    if (!last) continue;
    const link = el("a", { href: address("download", { name: last.name }), download: "" }, "Download");
    fill(place, [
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
  fill($("export-scope"), [
    `${finished.length} of ${plural(state.project.videos.length, "video")} finished. Frames that you drew are exported as drawn. `,
    warning && el("span.warn", {}, warning),
  ]);
  fill($("export-outcome"), outcome());
  showLast();
  const { format, validation, boxes, pixel_size: pixelSize } = form.elements;
  const chosen = state.project.formats.find(({ name }) => name === format.value);
  validation.disabled = boxes.disabled = !chosen.data_set;
  pixelSize.disabled = !chosen.measures;
}

async function start(event) {
  event.preventDefault();
  const { every, confident, validation = 0, boxes = false, ...texts } = Object.fromEntries(new FormData(form));
  const choice = {
    ...texts,
    every: Number(every),
    confident: confident / 100,
    validation: validation / 100,
    boxes: Boolean(boxes),
  };
  refusal = null;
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
