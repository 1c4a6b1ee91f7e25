// The five steps in the top bar, and the line under the picture that says what to do next.

import { askForClass } from "./classes.js";
import { $, el, render } from "./dom.js";
import { isEmpty, isLabelled } from "./drawing.js";
import { openExport } from "./exports.js";
import { icon } from "./icons.js";
import { hasExamples, run } from "./jobs.js";
import { togglePlay } from "./navigation.js";
import { className, jobRunning, keyOf, state, update, watch } from "./store.js";
import { nextSuggestion } from "./suggestions.js";

const onSuggestion = () => state.suggestions.some((each) => keyOf(each) === keyOf(state.target));
const corrected = () => state.project.videos.some(({ results }) => results?.stale);

const STEPS = [
  ["Teach", "Name a class and click on it", () => (className() ? update({ tool: "outline" }) : askForClass())],
  ["Run", "Segment every video", () => hasExamples() && run(true)],
  ["Review", "Play the video with its masks", togglePlay],
  ["Correct", "Go to the next frame worth checking", () => nextSuggestion()],
  ["Export", "Write a data set or a video", openExport],
];

function currentStep() {
  const { job, videos } = state.project;
  if (!hasExamples()) return 0;
  if (job?.kind === "export") return job.state === "done" && !corrected() ? 5 : 4;
  if ((jobRunning() && job.kind === "run") || !videos.some(({ results }) => results)) return 1;
  return onSuggestion() || corrected() ? 3 : 2;
}

/** A heading, then text in which [X] stands for a key. */
function hint() {
  const { canvas, tool } = state;
  const name = `“${className()}”`;
  if (!className()) return ["Start here.", "Name a class on the right, then find a frame that shows it."];
  if (state.keyboardCursor)
    return ["Keyboard:", "arrows move, [Space] clicks, [D] starts and ends a drag, [Esc] leaves."];
  if (tool === "reject") return [`Click what is not ${name}.`, "Its track goes, and the next run learns from it."];
  if (tool === "split") return ["Drag a line", "where the object should come apart."];
  if (tool === "pick")
    return ["Click an object", "to delete it, change its class or split it. [Shift]-click more to merge."];
  if (tool !== "outline") {
    return [
      tool === "brush" ? `Drag to paint ${name}.` : "Drag to erase.",
      "[[] []] change the size. Scroll to zoom, [Alt]-drag to pan.",
    ];
  }
  if (canvas?.prompt)
    return ["Too much or too little?", "[W] tries another shape. Click to add, [Shift]-click to take away."];
  if (state.selection.length)
    return ["Selected.", "Click a part that it misses, [Shift]-click a part to take off. [Esc] lets go."];
  if (canvas && state.classId in canvas.presence && !isLabelled(canvas.drawing, state.classId)) {
    return ["Wrong?", "Click what is missed, [Shift]-click a false alarm. [N] goes to the next frame to check."];
  }
  if (!canvas || isEmpty(canvas.drawing)) {
    return [`Click on any ${name}`, "or drag a box around it. One to five examples are enough to start."];
  }
  if (corrected())
    return ["Kept for good.", "[N] goes to the next frame to check. Run again, and the others learn from it."];
  return [`Mark every ${name} in this picture.`, "Then run, or teach it another frame."];
}

function show() {
  const current = currentStep();
  render(
    $("steps"),
    STEPS.map(([name, title, onclick], index) =>
      el(
        "li",
        {},
        el(
          index < current ? "button.plain.done" : "button.plain",
          { title, onclick, "aria-current": index === current ? "step" : null },
          el("i", {}, index < current ? icon("check") : index + 1),
          el("span", {}, name),
        ),
      ),
    ),
  );
  const [heading, text] = hint();
  const parts = text.split(/\[(.+?)\]/).map((part, index) => (index % 2 ? el("kbd", {}, part) : part));
  render($("hint"), [el("b", {}, heading), ...parts]);
}

export function mountGuide() {
  watch(["project", "canvas", "tool", "classId", "suggestions", "selection", "keyboardCursor"], show);
}
