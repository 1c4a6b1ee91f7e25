// The estimated accuracy, and how it has moved as examples were added.

import { $, el, fill, plural } from "./dom.js";
import { startJob, taught } from "./running.js";
import { jobRunning, state, watch } from "./store.js";

const SHOWN_ESTIMATES = 8;
const range = (interval) => interval?.map(points).join(" to ") ?? "no interval yet";
const points = (share) => Math.round(100 * share);

function bar({ j, interval, examples }) {
  const title = `J ${points(j)} (${range(interval)}) with ${plural(examples, "example")}`;
  const column = el("i");
  column.style.height = `${points(j)}%`;
  return el("li", { title }, el("span", {}, column), examples);
}

function summary({ estimates, current }) {
  if (!estimates.length) return [el("p.muted", {}, "How well the examples predict one another.")];
  const [{ j, interval, examples, sentences }, earlier] = estimates.toReversed();
  const gain = earlier && points(j) - points(earlier.j);
  const explain = () => {
    fill(
      $("accuracy-text"),
      sentences.map((sentence) => el("p", {}, sentence)),
    );
    $("accuracy-dialog").showModal();
  };
  return [
    el(
      "button.card.grow",
      { onclick: explain, title: "What this figure means" },
      el(
        "span.grow",
        {},
        el(
          "b",
          {},
          `J ${points(j)} `,
          earlier && el(gain < 0 ? "span.bad" : "span.good", {}, gain < 0 ? `−${-gain}` : `+${gain}`),
        ),
        el("small.muted", {}, `${range(interval)}, ${plural(examples, "example")}`),
        !current && el("small.warn", {}, "Before your changes"),
      ),
    ),
    el("ol.bars", { "aria-label": "Estimates by number of examples" }, estimates.slice(-SHOWN_ESTIMATES).map(bar)),
  ];
}

function show() {
  const { accuracy } = state.project;
  $("accuracy-section").hidden = !taught();
  $("estimate").disabled = jobRunning() || accuracy.current;
  fill($("accuracy"), summary(accuracy));
}

export function mountAccuracy() {
  $("estimate").onclick = () => startJob("estimate");
  watch(["project"], show);
}
