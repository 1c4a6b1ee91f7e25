// The frames most worth checking, across all videos.

import { get } from "./api.js";
import { $, el, emptyNote, fill } from "./dom.js";
import { thumbnail } from "./library.js";
import { go } from "./navigation.js";
import { jobRunning, keyOf, state, subjectOf, update, watch } from "./store.js";

let requested = null;

async function load() {
  const finished = state.project.videos.filter(({ results }) => results?.complete);
  const wanted = JSON.stringify(finished.map(({ name, results }) => [name, results.version]));
  if (wanted === requested) return;
  requested = wanted;
  const checks = await get("suggestions").catch(() => (requested = null));
  if (requested === wanted) update({ checks });
}

const isDrawn = (check) => state.project.examples.some((example) => keyOf(subjectOf(example)) === keyOf(check));
const open = ({ video, frame }) => go({ video, frame });

export function nextCheck(direction = 1) {
  const ordered = direction > 0 ? state.checks : state.checks.toReversed();
  const here = ordered.findIndex((check) => keyOf(check) === keyOf(state.target));
  const next = [...ordered.slice(here + 1), ...ordered].find((check) => !isDrawn(check));
  if (next) open(next);
}

function row(check) {
  const drawn = isDrawn(check);
  const attributes = { "aria-current": keyOf(check) === keyOf(state.target), onclick: () => open(check) };
  return el(drawn ? "li.seen" : "li", {},
    el("button.card", attributes,
      thumbnail({ video: check.video, frame: check.frame, masks: true }, check.version + drawn),
      el("span.grow", {},
        el(drawn ? "b.clip.good" : "b.clip", {}, drawn ? "Checked" : check.reason),
        el("small.row.muted", {}, el("span.clip", {}, check.video), `· ${check.frame}`))));
}

function show() {
  const left = state.checks.filter((check) => !isDrawn(check)).length;
  $("check-count").textContent = left || "";
  $("next-check").hidden = !left;
  const note = jobRunning()
    ? emptyNote("Running", "Frames appear here as each video is finished.")
    : emptyNote("Nothing to check yet", "After a run, this lists the frames where a correction would help most.");
  fill($("checks"), state.checks.length ? state.checks.map(row) : [note]);
  if (!state.playing) $("checks").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
}

export function mountChecks() {
  $("next-check").onclick = () => nextCheck();
  watch(["project"], load);
  watch(["project", "checks", "target"], show);
}
