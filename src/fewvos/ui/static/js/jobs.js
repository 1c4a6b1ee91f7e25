// Starting, following and cancelling the worker's jobs: a run, an export, an estimate, a search or new thresholds.

import { $, clock, percent } from "./dom.js";
import { allSaved } from "./editor.js";
import { mutate } from "./project.js";
import { currentVideo, jobRunning, state, watch } from "./store.js";
import { dismissTopic, notify, showError, warn } from "./toasts.js";

const MAX_NOTES = 5; // more would cover the picture
let followedJob = null;
let onEnd = () => {};
let shownNotes = 0; // of the followed job

export const hasExamples = () => state.project.examples.some(({ present }) => present.length);

/** Returns when the job has ended. */
export async function startJob(path, json) {
  await allSaved();
  dismissTopic("job");
  const { job } = await mutate(path, json);
  await new Promise((ended) => {
    [followedJob, onEnd] = [job, ended];
    reportOutcome();
  });
}

/** The open video goes first, so that its masks are the first to appear. */
export function run(all) {
  const others = all ? state.project.videos.filter((video) => video !== currentVideo() && !video.error) : [];
  const videos = [currentVideo(), ...others].filter((video) => video && !video.error).map(({ name }) => name);
  if (videos.length && !jobRunning()) return startJob("run", { videos, preset: $("preset").value });
}

function progressText({ stage, fraction, done, total, rate }) {
  if (stage) return fraction == null ? stage : `${stage} ${percent(fraction)}`;
  const pace = rate
    ? ` · ${rate.toFixed(rate < 10 ? 1 : 0)} frames/s · ${clock(Math.max(0, total - done) / rate)} left`
    : "";
  return `${Math.min(100, Math.floor((100 * done) / total))}%${pace}`;
}

/** The library's warnings, such as that of a download. An export's are shown in its dialog. */
function showNewNotes({ kind, notes }) {
  if (kind === "export" && $("export-dialog").open) return;
  notes.slice(shownNotes, MAX_NOTES).forEach(warn);
  shownNotes = notes.length;
}

function reportOutcome() {
  const { job } = state.project;
  if (jobRunning()) followedJob = job.number;
  if (followedJob === null || job?.number < followedJob) return;
  if (job) showNewNotes(job);
  if (jobRunning()) return;
  [followedJob, shownNotes] = [null, 0];
  onEnd();
  if (!job) return; // the server was restarted
  if (job.state === "cancelled")
    return notify(job.kind === "run" ? "Stopped. The next run carries on from here." : "Stopped.");
  if (job.kind === "export" && $("export-dialog").open) return;
  const failures = Object.values(job.failures);
  const failure = failures.length > 1 ? `${failures.length} videos failed. ${failures[0]}` : failures[0];
  if (job.state === "failed" || failure) showError({ message: failure ?? job.message, topic: "job" });
  else if (job.message) notify(job.message);
}

function show() {
  const { job, videos } = state.project;
  $("job").hidden = !jobRunning();
  $("run-controls").hidden = jobRunning();
  $("run-all").disabled = !hasExamples() || !videos.length;
  $("run-one").disabled = !hasExamples() || !currentVideo()?.frames;
  if (!jobRunning()) return;
  $("job-text").textContent = $("job-text").title = progressText(job);
  const fraction = job.stage ? job.fraction : job.done / job.total;
  if (fraction == null) $("job-bar").removeAttribute("value");
  else $("job-bar").value = fraction;
}

export function mountJobs() {
  let preset = null;
  $("preset").disabled = false;
  $("preset").onchange = ({ target }) => mutate("preset", { preset: target.value });
  $("run-one").onclick = () => run(false);
  $("run-all").onclick = () => run(true);
  $("cancel").onclick = () => mutate("cancel");
  watch(["project"], () => preset === state.project.preset || ($("preset").value = preset = state.project.preset));
  watch(["project", "target"], show);
  watch(["project"], reportOutcome);
}
