// The frames most worth checking, across all videos.

import { get } from "./api.js";
import { $, el, emptyNote, fill } from "./dom.js";
import { thumbnail } from "./library.js";
import { go } from "./navigation.js";
import { jobRunning, keyOf, state, update, watch } from "./store.js";

let loaded = null;
let loading = false;

const finishedResults = () =>
  JSON.stringify(state.project.videos.map(({ results }) => results?.complete && results.version));

async function load() {
  if (loading) return;
  loading = true;
  try {
    for (let wanted; (wanted = finishedResults()) !== loaded;) {
      const { frames, complete } = await get("suggestions");
      if (complete) loaded = wanted;
      update({ checks: frames });
    }
  } catch {
    // The server's state is shown elsewhere, and its next change brings another try.
  }
  loading = false;
}

const isDrawn = ({ video, frame }) =>
  state.project.examples.find((each) => each.video === video && each.frame === frame);
const open = ({ video, frame }) => go({ video, frame });

export function nextCheck(direction = 1) {
  const ordered = direction > 0 ? state.checks : state.checks.toReversed();
  const here = ordered.findIndex((check) => keyOf(check) === keyOf(state.target));
  const next = [...ordered.slice(here + 1), ...ordered].find((check) => !isDrawn(check));
  if (!next) return;
  open(next);
  $("checks").querySelector("[aria-current=true]").scrollIntoView({ block: "nearest" });
}

function row(check) {
  const drawn = isDrawn(check);
  const attributes = { "aria-current": keyOf(check) === keyOf(state.target), onclick: () => open(check) };
  return el(
    drawn ? "li.seen" : "li",
    {},
    el(
      "button.card",
      attributes,
      thumbnail({ video: check.video, frame: check.frame, masks: true }, drawn?.version ?? check.version),
      el(
        "span.grow",
        {},
        el(drawn ? "b.clip.good" : "b.clip", {}, drawn ? "Checked" : check.reason),
        el("small.where.muted", {}, el("span.clip", {}, check.video), el("span", {}, `· ${check.frame}`)),
      ),
    ),
  );
}

function whyEmpty() {
  if (jobRunning()) return ["Running", "Frames appear here as each video is finished."];
  if (state.project.videos.some(({ results }) => results?.complete))
    return ["Nothing stands out", "Play the videos to be sure."];
  return ["Nothing to check yet", "After a run, this lists the frames where a correction would help most."];
}

function show() {
  const left = state.checks.filter((check) => !isDrawn(check)).length;
  $("check-count").textContent = left || "";
  $("next-check").hidden = !left;
  fill($("checks"), state.checks.length ? state.checks.map(row) : [emptyNote(...whyEmpty())]);
}

export function mountChecks() {
  $("next-check").onclick = () => nextCheck();
  watch(["project"], load);
  watch(["project", "checks", "playing"], show);
  watch(["target"], () => state.playing || show());
}
