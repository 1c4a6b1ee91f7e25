// Starting, following and cancelling a run.

import { $, clock, plural } from "./dom.js";
import { editsDone } from "./editor.js";
import { complain, notify } from "./notices.js";
import { flush } from "./outbox.js";
import { command } from "./project.js";
import { currentVideo, jobRunning, state, watch } from "./store.js";

let followed = null;

export const taught = () => state.project.examples.some(({ labels }) => labels.length);

export async function startJob(path, json) {
  await editsDone();
  await flush();
  followed = (await command(path, json)).job;
  report();
}

/** The open video goes first, so that its masks are the first to appear. */
export function run(all) {
  const others = all ? state.project.videos.filter((video) => video !== currentVideo() && !video.problem) : [];
  const videos = [currentVideo(), ...others].filter((video) => video && !video.problem).map(({ name }) => name);
  if (videos.length && !jobRunning()) return startJob("run", { videos, preset: $("preset").value });
}

function progressText({ stage, done, total, rate }) {
  if (stage) return stage;
  const pace = rate
    ? ` · ${rate.toFixed(rate < 10 ? 1 : 0)} frames/s · ${clock(Math.max(0, total - done) / rate)} left`
    : "";
  return `${Math.min(100, Math.floor((100 * done) / total))}%${pace}`;
}

function report() {
  const { job } = state.project;
  if (jobRunning()) followed = job.number;
  if (jobRunning() || !job || job.number !== followed) return;
  followed = null;
  if (job.state === "cancelled")
    return notify(job.kind === "run" ? "Stopped. The next run carries on from here." : "Stopped.");
  if (job.kind === "export" && $("export-dialog").open) return;
  if (job.state === "failed") return complain(job.message);
  const failures = Object.values(job.failures);
  if (failures.length)
    complain(failures.length > 1 ? `${plural(failures.length, "video")} failed. ${failures[0]}` : failures[0]);
  else
    notify(
      job.kind === "run"
        ? "Finished. Play it, or press N for the first frame worth checking."
        : `Written to ${job.message}`,
    );
}

function show() {
  const { job, videos } = state.project;
  $("job").hidden = !jobRunning();
  $("run-controls").hidden = jobRunning();
  $("run-all").disabled = !taught() || !videos.length;
  $("run-one").disabled = !taught() || !currentVideo()?.frames;
  if (!jobRunning()) return;
  $("job-text").textContent = progressText(job);
  if (job.stage) $("job-bar").removeAttribute("value");
  else $("job-bar").value = job.done / job.total;
}

export function mountRunning() {
  $("preset").value = state.project.preset;
  $("run-one").onclick = () => run(false);
  $("run-all").onclick = () => run(true);
  $("cancel").onclick = () => command("cancel");
  watch(["project", "target"], show);
  watch(["project"], report);
}
