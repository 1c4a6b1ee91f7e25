// The estimated accuracy, and how it has moved as examples were added.

import { $, el, plural, render } from "./dom.js";
import { hasExamples, startJob } from "./jobs.js";
import { jobRunning, state, watch } from "./store.js";

const SHOWN_ESTIMATES = 8;
const range = (interval) => interval?.map(points).join(" to ") ?? "no interval yet";
const points = (fraction) => Math.round(100 * fraction);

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
    render(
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
  $("accuracy-section").hidden = !hasExamples();
  $("estimate").disabled = jobRunning() || accuracy.current;
  render($("accuracy"), summary(accuracy));
}

export function mountAccuracy() {
  $("estimate").onclick = () => startJob("estimate");
  watch(["project"], show);
}
