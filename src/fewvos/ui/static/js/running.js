// Starting, following and cancelling the worker's jobs: a run, an export, an estimate, a search or new thresholds.

import { $, clock, percent } from "./dom.js";
import { allSaved } from "./editor.js";
import { complain, notify, resolve } from "./notices.js";
import { command } from "./project.js";
import { currentVideo, jobRunning, state, watch } from "./store.js";

let followed = null;
let onEnd = () => {};

export const taught = () => state.project.examples.some(({ shown }) => shown.length);

/** Returns when the job has ended. */
export async function startJob(path, json) {
  await allSaved();
  const { job } = await command(path, json);
  resolve("job");
  await new Promise((ended) => {
    [followed, onEnd] = [job, ended];
    report();
  });
}

/** The open video goes first, so that its masks are the first to appear. */
export function run(all) {
  const others = all ? state.project.videos.filter((video) => video !== currentVideo() && !video.problem) : [];
  const videos = [currentVideo(), ...others].filter((video) => video && !video.problem).map(({ name }) => name);
  if (videos.length && !jobRunning()) return startJob("run", { videos, preset: $("preset").value });
}

function progressText({ stage, share, done, total, rate }) {
  if (stage) return share == null ? stage : `${stage} ${percent(share)}`;
  const pace = rate
    ? ` · ${rate.toFixed(rate < 10 ? 1 : 0)} frames/s · ${clock(Math.max(0, total - done) / rate)} left`
    : "";
  return `${Math.min(100, Math.floor((100 * done) / total))}%${pace}`;
}

function report() {
  const { job } = state.project;
  if (jobRunning()) followed = job.number;
  if (jobRunning() || followed === null || job?.number < followed) return;
  followed = null;
  onEnd();
  if (!job) return; // the server was restarted
  if (job.state === "cancelled")
    return notify(job.kind === "run" ? "Stopped. The next run carries on from here." : "Stopped.");
  if (job.kind === "export" && $("export-dialog").open) return;
  const failures = Object.values(job.failures);
  const trouble = failures.length > 1 ? `${failures.length} videos failed. ${failures[0]}` : failures[0];
  if (job.state === "failed" || trouble) complain({ message: trouble ?? job.message, topic: "job" });
  else if (job.message) notify(job.message);
}

function show() {
  const { job, videos } = state.project;
  $("job").hidden = !jobRunning();
  $("run-controls").hidden = jobRunning();
  $("run-all").disabled = !taught() || !videos.length;
  $("run-one").disabled = !taught() || !currentVideo()?.frames;
  if (!jobRunning()) return;
  $("job-text").textContent = progressText(job);
  const share = job.stage ? job.share : job.done / job.total;
  if (share == null) $("job-bar").removeAttribute("value");
  else $("job-bar").value = share;
}

export function mountRunning() {
  let preset = null;
  $("preset").onchange = ({ target }) => command("preset", { preset: target.value });
  $("run-one").onclick = () => run(false);
  $("run-all").onclick = () => run(true);
  $("cancel").onclick = () => command("cancel");
  watch(["project"], () => preset === state.project.preset || ($("preset").value = preset = state.project.preset));
  watch(["project", "target"], show);
  watch(["project"], report);
}
