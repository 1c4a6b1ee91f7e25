// The frames most worth checking, across all videos.

import { get } from "./api.js";
import { $, el, emptyNote, renderList } from "./dom.js";
import { go } from "./navigation.js";
import { jobRunning, keyOf, state, update, watch } from "./store.js";
import { baseName, thumbnail } from "./videos.js";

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
      update({ suggestions: frames });
    }
  } catch {
    // The server's state is shown elsewhere, and its next change brings another try.
  }
  loading = false;
}

const isDrawn = ({ video, frame }) =>
  state.project.examples.find((each) => each.video === video && each.frame === frame);
const open = ({ video, frame }) => go({ video, frame });

export function nextSuggestion(direction = 1) {
  const ordered = direction > 0 ? state.suggestions : state.suggestions.toReversed();
  const here = ordered.findIndex((suggestion) => keyOf(suggestion) === keyOf(state.target));
  const next = [...ordered.slice(here + 1), ...ordered].find((suggestion) => !isDrawn(suggestion));
  if (!next) return;
  open(next);
  $("suggestions").querySelector("[aria-current=true]").scrollIntoView({ block: "nearest" });
}

function row(suggestion) {
  const drawn = isDrawn(suggestion);
  const attributes = { "aria-current": keyOf(suggestion) === keyOf(state.target), onclick: () => open(suggestion) };
  return el(
    drawn ? "li.seen" : "li",
    {},
    el(
      "button.card",
      attributes,
      thumbnail(
        { video: suggestion.video, frame: suggestion.frame, masks: true },
        drawn?.version ?? suggestion.version,
      ),
      el(
        "span.grow",
        {},
        el(drawn ? "b.clip.good" : "b.clip", {}, drawn ? "Checked" : suggestion.reason),
        el(
          "small.where.muted",
          {},
          el("span.clip", { title: suggestion.video }, baseName(suggestion.video)),
          el("span", {}, `· ${suggestion.frame}`),
        ),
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
  const left = state.suggestions.filter((suggestion) => !isDrawn(suggestion)).length;
  $("suggestion-count").textContent = left || "";
  $("next-suggestion").hidden = !left;
  renderList($("suggestions"), state.suggestions.length ? state.suggestions.map(row) : [emptyNote(...whyEmpty())]);
}

export function mountSuggestions() {
  $("next-suggestion").onclick = () => nextSuggestion();
  watch(["project"], load);
  watch(["project", "suggestions", "playing"], show);
  watch(["target"], () => state.playing || show());
}
