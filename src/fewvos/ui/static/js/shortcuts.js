// The keyboard. One table both binds the keys and fills the help dialog.

import { nextCheck } from "./checks.js";
import { askForClass, chooseClass } from "./classes.js";
import { $, el, fill } from "./dom.js";
import { accept, markAbsent, nextObject, otherShape, redo, undo } from "./editor.js";
import { seek, step, stepVideo, togglePlay } from "./navigation.js";
import { gestureInProgress } from "./pointer.js";
import { run } from "./running.js";
import { fit, zoom } from "./stage.js";
import { update } from "./store.js";
import { cycleMasks, resizeBrush } from "./toolbar.js";

const tool = (name) => () => update({ tool: name });
const showHelp = () => $("help-dialog").showModal();
const classKeys = Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8, 9].map((label) => [label, () => chooseClass(label)]));

// [what it does, { keys: action }, the keys as shown if they differ]
const GROUPS = {
  Draw: [
    ["Select: click, or drag a box", { S: tool("select") }],
    ["Take away", {}, ["Shift-click", "Right-click"]],
    ["Other shape: the part or the whole", { W: otherShape }],
    ["Next object", { Enter: nextObject, Escape: nextObject }, ["Enter"]],
    ["Brush, eraser", { B: tool("brush"), E: tool("erase") }],
    ["Brush size", { "[": () => resizeBrush(0.8), "]": () => resizeBrush(1.25) }],
    ["Not this", { X: tool("reject") }],
    ["The class is not in this frame", { 0: markAbsent }],
    ["The masks look right", { A: accept }],
    ["Undo, redo", { "Ctrl Z": undo, "Ctrl Shift Z": redo, "Ctrl Y": redo }, ["Ctrl Z", "Ctrl Shift Z"]],
    ["Choose a class", classKeys, ["1–9"]],
    ["New class", { C: () => askForClass() }],
  ],
  Run: [["This video, all videos", { R: () => run(false), "Shift R": () => run(true) }]],
  Move: [
    ["Play or pause", { Space: togglePlay }],
    ["One frame", { "←": () => step(-1), "→": () => step(1) }],
    ["Ten frames", { "Shift ←": () => step(-10), "Shift →": () => step(10) }],
    ["First, last frame", { Home: () => seek(0), End: () => seek(Infinity) }],
    ["Previous, next video", { "↑": () => stepVideo(-1), "↓": () => stepVideo(1) }],
    ["Next, previous to check", { N: () => nextCheck(1), "Shift N": () => nextCheck(-1) }],
  ],
  View: [
    ["Fill, outline or hide masks", { H: cycleMasks }],
    ["Zoom", { "+": () => zoom(1.5), "=": () => zoom(1.5), "-": () => zoom(1 / 1.5) }, ["Scroll", "+", "-"]],
    ["Pan", {}, ["Alt-drag", "Middle-drag"]],
    ["Fit the picture", { F: fit }],
    ["These shortcuts", { "?": showHelp }],
  ],
};
const ACTIONS = Object.assign({}, ...Object.values(GROUPS).flatMap((rows) => rows.map(([, keys]) => keys)));
const KEY_NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };

function chord({ key, ctrlKey, metaKey, shiftKey }) {
  const name = KEY_NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  const shifted = shiftKey && /^[A-Z←→]$/.test(name); // a symbol already says whether Shift made it
  return [(ctrlKey || metaKey) && "Ctrl", shifted && "Shift", name].filter(Boolean).join(" ");
}

function press(event) {
  const { target, key } = event;
  if (document.querySelector("dialog[open]") || gestureInProgress()) return;
  if (target.matches("input, select")) return key === "Escape" && target.blur();
  if (target.matches("button") && [" ", "Enter"].includes(key)) return;
  if (event.altKey && key.startsWith("Arrow")) return; // the browser's own back and forward
  const action = ACTIONS[chord(event)];
  if (!action) return;
  event.preventDefault();
  action();
}

export function mountShortcuts() {
  const line = ([text, keys, shown = Object.keys(keys)]) =>
    el(
      "p",
      {},
      el("span.grow", {}, text),
      shown.map((name) => el("kbd", {}, name)),
    );
  fill(
    $("shortcuts"),
    Object.entries(GROUPS).map(([title, rows]) => el("section", {}, el("h3", {}, title), rows.map(line))),
  );
  $("help-open").onclick = showHelp;
  addEventListener("keydown", press);
  // A control that was used with the mouse gives the keys back to the picture.
  addEventListener("click", ({ target, detail }) => detail && target.closest("button, [type=range]")?.blur());
  addEventListener("change", ({ target }) => target.matches("select:hover") && target.blur());
}
