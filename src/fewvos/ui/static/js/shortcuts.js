// The keyboard. One table both binds the keys and fills the help dialog.

import { openBin } from "./bin.js";
import { askForClass, chooseClass, startRenaming } from "./classes.js";
import { $, el, render } from "./dom.js";
import { redo, undo } from "./editor.js";
import { run } from "./jobs.js";
import { seek, step, togglePlay } from "./navigation.js";
import { accept, deleteSelected, deselect, markAbsent, mergeSelected, rejectSelected, selectNext } from "./objects.js";
import { otherShape } from "./outlining.js";
import { gestureInProgress } from "./pointer.js";
import { fit, zoom } from "./stage.js";
import { update } from "./store.js";
import { nextSuggestion } from "./suggestions.js";
import { cycleMasks, resizeBrush, startSplitting } from "./toolbar.js";
import { searchVideos, stepVideo } from "./videos.js";

const tool = (name) => () => update({ tool: name });
const showHelp = () => $("help-dialog").showModal();
const classKeys = Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8, 9].map((key) => [key, () => chooseClass(key - 1)]));

// [what it does, { keys: action }, the keys as shown if they differ]
const GROUPS = {
  Draw: [
    ["Outline: click, or drag a box", { S: tool("outline") }],
    ["Take away", {}, ["Shift-click", "Right-click"]],
    ["Other shape: the part or the whole", { W: otherShape }],
    ["Next object", { Enter: deselect, Escape: deselect }, ["Enter"]],
    ["Brush, eraser", { B: tool("brush"), E: tool("erase") }],
    ["Brush size", { "[": () => resizeBrush(0.8), "]": () => resizeBrush(1.25) }],
    ["Not this", { X: tool("reject") }],
    ["The class is not in this frame", { 0: markAbsent }],
    ["The masks look right", { A: accept }],
    ["Undo, redo", { "Ctrl Z": undo, "Ctrl Shift Z": redo, "Ctrl Y": redo }, ["Ctrl Z", "Ctrl Shift Z"]],
    ["Draw with the keyboard's cursor", { K: () => $("canvas").focus() }],
  ],
  Objects: [
    ["Pick: click, Shift-click for more", { V: tool("pick") }],
    ["Select the next, the previous", { O: () => selectNext(1), "Shift O": () => selectNext(-1) }],
    ["Delete", { Delete: deleteSelected, Backspace: deleteSelected }, ["Delete"]],
    ["Not this, along its track", { "Shift X": rejectSelected }],
    ["Merge, split", { M: mergeSelected, T: startSplitting }],
  ],
  Classes: [
    ["Choose a class", classKeys, ["1–9"]],
    ["New class, rename", { C: () => askForClass(), F2: () => startRenaming() }],
    ["The bin", { "Shift B": openBin }],
  ],
  Run: [["This video, all videos", { R: () => run(false), "Shift R": () => run(true) }]],
  Move: [
    ["Play or pause", { Space: togglePlay }],
    ["One frame", { "←": () => step(-1), "→": () => step(1) }],
    ["Ten frames", { "Shift ←": () => step(-10), "Shift →": () => step(10) }],
    ["First, last frame", { Home: () => seek(0), End: () => seek(Infinity) }],
    ["Previous, next video", { "↑": () => stepVideo(-1), "↓": () => stepVideo(1) }],
    ["Search the videos", { "/": searchVideos }],
    ["Next, previous to check", { N: () => nextSuggestion(1), "Shift N": () => nextSuggestion(-1) }],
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
  const own = target.matches("[type=range]") ? /^(Arrow|Home|End|Page)/.test(key) : target.matches("input, select");
  if (own && target === document.activeElement) return key === "Escape" && target.blur();
  if (key === "Escape") target.blur();
  if (target.matches("#class-name, #classes [type=text], #video-search")) return; // Enter has just left it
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
  render(
    $("shortcuts"),
    Object.entries(GROUPS).map(([title, rows]) => el("section", {}, el("h3", {}, title), rows.map(line))),
  );
  $("help-open").onclick = showHelp;
  addEventListener("keydown", press);
  // A control that was used with the mouse gives the keys back to the picture.
  addEventListener("click", ({ target, detail }) => detail && target.closest("button, [type=range]")?.blur());
  addEventListener("change", ({ target }) => target.matches("select:hover") && target.blur());
}
