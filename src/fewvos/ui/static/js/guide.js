// The five steps in the top bar, and the line under the picture that says what to do next.

import { nextCheck } from "./checks.js";
import { askForClass } from "./classes.js";
import { $, el, fill } from "./dom.js";
import { openExport } from "./exporting.js";
import { icon } from "./icons.js";
import { togglePlay } from "./navigation.js";
import { run, taught } from "./running.js";
import { className, jobRunning, keyOf, state, update, watch } from "./store.js";

const key = (name) => el("kbd", {}, name);
const title = (text) => el("b", {}, text);
const onSuggestion = () => state.checks.some((check) => keyOf(check) === keyOf(state.target));
const corrected = () => state.project.videos.some(({ results }) => results?.stale);

const STEPS = [
  ["Teach", "Name a class and click on it", () => (className() ? update({ tool: "select" }) : askForClass())],
  ["Run", "Segment every video", () => taught() && run(true)],
  ["Review", "Play the video with its masks", togglePlay],
  ["Correct", "Go to the next frame worth checking", () => nextCheck()],
  ["Export", "Write a data set or a video", openExport],
];

function currentStep() {
  const { job, videos } = state.project;
  if (!taught()) return 0;
  if (job?.kind === "export") return job.state === "done" && !corrected() ? 5 : 4;
  if (jobRunning() || !videos.some(({ results }) => results)) return 1;
  return onSuggestion() || corrected() ? 3 : 2;
}

function hint() {
  const { sheet, tool } = state;
  const name = `“${className()}”`;
  if (!className()) return [title("Start here."), "Name a class on the right, then find a frame that shows it."];
  if (tool === "reject") return [title(`Click what is not ${name}.`), "The next run learns to leave it out."];
  if (tool !== "select") {
    const doing = tool === "brush" ? `Drag to paint ${name}.` : "Drag to erase.";
    return [title(doing), key("["), " ", key("]"), " change the size. Scroll to zoom, ", key("Alt"), "-drag to pan."];
  }
  if (sheet?.object) {
    return [
      title("Refine:"),
      "click to add, ",
      key("Shift"),
      "-click to take away, ",
      key("Enter"),
      " for the next object.",
    ];
  }
  if (sheet?.source === "predicted") {
    return [
      title("Wrong?"),
      "Click what is missed, ",
      key("Shift"),
      "-click what should go. ",
      key("N"),
      " goes to the next frame to check.",
    ];
  }
  if (sheet?.source === "drawn" && corrected()) {
    return [
      title("Kept for good."),
      key("N"),
      " goes to the next frame to check. Run again, and the other frames learn from it.",
    ];
  }
  if (sheet?.source === "drawn")
    return [title(`Mark every ${name} in this picture.`), "Then run, or teach it another frame."];
  return [title(`Click on any ${name}`), "or drag a box around it. One to five examples are enough to start."];
}

function show() {
  const current = currentStep();
  fill(
    $("steps"),
    STEPS.map(([name, title, onclick], place) =>
      el(
        "li",
        {},
        el(
          place < current ? "button.plain.done" : "button.plain",
          { title, onclick, "aria-current": place === current ? "step" : null },
          el("i", {}, place < current ? icon("check") : place + 1),
          el("span", {}, name),
        ),
      ),
    ),
  );
  fill($("hint"), hint());
}

export function mountGuide() {
  watch(["project", "sheet", "tool", "label", "checks"], show);
}
