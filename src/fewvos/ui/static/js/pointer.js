// Turns pointer and keyboard-cursor gestures on the stage into edits.
// A gesture is { move(point), end() }, in the picture's pixels.

import { askForClass } from "./classes.js";
import { $ } from "./dom.js";
import { pause } from "./navigation.js";
import { erase, paint, pick, splitSelected } from "./objects.js";
import { addBox, addPoint, reject, removePoint } from "./outlining.js";
import { feedback, pan, placement, redraw, zoom } from "./stage.js";
import { classOf, state, update } from "./store.js";

const CLICK_TOLERANCE = 6; // screen pixels that a hand moves during a click
const ZOOM_PER_PIXEL = 0.002;
const PINCH_GAIN = 5; // a trackpad's pinch arrives as a wheel with Ctrl, in much smaller steps
const CURSOR_STEP = 4; // screen pixels, and ten times as many with Shift
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const element = $("canvas");
let active = null;
let panning = false;

function pointOf(event) {
  const { scale, left, top } = placement();
  const frame = element.getBoundingClientRect();
  return { x: (event.clientX - frame.left - left) / scale, y: (event.clientY - frame.top - top) / scale };
}

const clamp = ({ x, y }, { width, height }) => ({
  x: Math.max(0, Math.min(width - 0.5, x)),
  y: Math.max(0, Math.min(height - 0.5, y)),
});

function promptGesture(canvas, point, negative) {
  const { tool } = state;
  const corner = clamp(point, canvas);
  return {
    move(to) {
      if (!feedback.box && Math.hypot(to.x - point.x, to.y - point.y) * placement().scale < CLICK_TOLERANCE) return;
      const { x, y } = clamp(to, canvas);
      feedback.box = [Math.min(corner.x, x), Math.min(corner.y, y), Math.max(corner.x, x), Math.max(corner.y, y)];
    },
    end() {
      const { box } = feedback;
      if (box) {
        if (box[2] <= box[0] || box[3] <= box[1]) return;
        return negative || tool === "reject" ? reject({ box }, canvas) : addBox(box, canvas);
      }
      if (Math.hypot(corner.x - point.x, corner.y - point.y) > 0.5) return;
      feedback.pending.push([corner.x, corner.y, !negative && tool !== "reject"]);
      if (tool === "reject") reject({ point: corner }, canvas);
      else (negative ? removePoint : addPoint)(corner, canvas);
    },
  };
}

function paintGesture(canvas, point, negative) {
  const erasing = state.tool === "erase" || negative;
  const radius = Math.max(0.71, state.brush / placement().scale); // never so fine that it misses every pixel
  const path = [point];
  feedback.stroke = { path, width: 2 * state.brush, erasing };
  return { move: (to) => path.push(to), end: () => (erasing ? erase : paint)(path, radius, canvas) };
}

function splitGesture(canvas, point) {
  const path = [point, point];
  feedback.stroke = { path, width: 2, erasing: true };
  return { move: (to) => (path[1] = to), end: () => splitSelected(...path) };
}

const pickGesture = (canvas, point, extend) => ({ move() {}, end: () => pick(point, extend, canvas) });

const GESTURES = {
  outline: promptGesture,
  reject: promptGesture,
  brush: paintGesture,
  erase: paintGesture,
  split: splitGesture,
  pick: pickGesture,
};

/** The gesture belongs to the canvas that showed when it began, whatever has arrived since. */
function begin(point, modified, event) {
  if (state.playing) return pause();
  if (!classOf(state.classId)) return askForClass(event);
  active = GESTURES[state.tool](state.canvas, point, modified);
  if (state.masks === "hidden") update({ masks: "filled" });
  redraw();
}

function finish(cancelled) {
  if (!cancelled) active?.end();
  [active, panning] = [null, false];
  Object.assign(feedback, { box: null, stroke: null });
  redraw();
}

function move(point) {
  feedback.pointer = point;
  active?.move(point);
  if (active || feedback.cursor || GESTURES[state.tool] === paintGesture) redraw();
}

export const gestureInProgress = () => active !== null;

/** While the stage has the keyboard's focus, the arrow keys move a cursor, Space clicks and D starts or ends a drag. */
function onCursorKey(event) {
  if (!state.canvas || !feedback.cursor || event.ctrlKey || event.metaKey || event.altKey) return;
  const { width, height } = state.canvas;
  const point = clamp(feedback.pointer ?? { x: width / 2, y: height / 2 }, state.canvas);
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  if (key in ARROWS) {
    const step = (CURSOR_STEP * (event.shiftKey ? 10 : 1)) / placement().scale;
    move(clamp({ x: point.x + step * ARROWS[key][0], y: point.y + step * ARROWS[key][1] }, state.canvas));
  } else if (key === " " || key === "D") {
    const dragging = key === "D" && !active;
    if (!active) begin(point, event.shiftKey, event);
    if (!dragging) finish(false);
  } else if (key === "Escape") element.blur();
  else return;
  event.preventDefault();
  event.stopPropagation();
}

function showCursor(shown) {
  feedback.cursor = shown;
  if (shown && state.canvas) feedback.pointer ??= { x: state.canvas.width / 2, y: state.canvas.height / 2 };
  finish(true);
  update({ keyboardCursor: shown });
}

export function mountPointer() {
  element.onpointerdown = (event) => {
    if (!state.canvas || active) return;
    document.activeElement.blur();
    element.setPointerCapture(event.pointerId);
    if (event.button === 1 || event.altKey) panning = true;
    else begin(pointOf(event), event.button === 2 || event.shiftKey, event);
  };
  element.onmousedown = (event) => event.preventDefault(); // only the keyboard gives it the focus
  element.onpointerup = element.onpointercancel = ({ type }) => finish(type === "pointercancel");
  element.oncontextmenu = (event) => event.preventDefault();
  element.onpointermove = (event) => {
    if (!state.canvas) return;
    if (panning) pan(event.movementX, event.movementY);
    move(pointOf(event));
  };
  element.onpointerleave = () => feedback.cursor || active || move(null);
  element.onwheel = (event) => {
    event.preventDefault();
    if (!state.canvas) return;
    zoom(Math.exp(-event.deltaY * ZOOM_PER_PIXEL * (event.ctrlKey ? PINCH_GAIN : 1)), pointOf(event));
  };
  element.onkeydown = onCursorKey;
  element.onfocus = element.onblur = ({ type }) => showCursor(type === "focus");
}
