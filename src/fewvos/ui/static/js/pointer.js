// Turns the pointer's gestures on the stage into edits. Each gesture is { move(event), end(event) }.

import { askForClass } from "./classes.js";
import { $ } from "./dom.js";
import { paintLine, reject, select, stroke } from "./editor.js";
import { togglePlay } from "./navigation.js";
import { VOID } from "./sheets.js";
import { gesture, overlay, pan, placement, redraw, zoom } from "./stage.js";
import { className, state, update } from "./store.js";

const CLICK_SLACK = 6; // screen pixels that a hand moves during a click
const ZOOM_PER_PIXEL = 0.002;
const PINCH_GAIN = 5; // a trackpad's pinch arrives as a wheel with Ctrl, in much smaller steps
const canvas = $("canvas");
let active = null;

function pointOf(event) {
  const { scale, left, top } = placement();
  const frame = canvas.getBoundingClientRect();
  return { x: (event.clientX - frame.left - left) / scale, y: (event.clientY - frame.top - top) / scale };
}

const clamped = ({ x, y }) => ({
  x: Math.max(0, Math.min(state.sheet.width, x)),
  y: Math.max(0, Math.min(state.sheet.height, y)),
});

function panning() {
  return { move: (event) => pan(event.movementX, event.movementY), end() {} };
}

function prompting(first) {
  const start = pointOf(first);
  const positive = first.button === 0 && !first.shiftKey && state.tool === "select";
  const send = state.tool === "select" ? select : reject;
  const corner = clamped(start);
  return {
    move(event) {
      if (!gesture.box && Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) < CLICK_SLACK)
        return;
      const { x, y } = clamped(pointOf(event));
      gesture.box = [Math.min(corner.x, x), Math.min(corner.y, y), Math.max(corner.x, x), Math.max(corner.y, y)];
    },
    end() {
      const { box } = gesture;
      if (box) return box[2] > box[0] && box[3] > box[1] && (positive ? select : reject)({ box });
      if (corner.x !== start.x || corner.y !== start.y) return;
      const point = [start.x, start.y, positive];
      gesture.pending.push(point);
      send({ point });
    },
  };
}

function painting(first) {
  const { sheet, label } = state;
  const erasing = state.tool === "erase" || first.button === 2 || first.shiftKey;
  const radius = Math.max(0.71, state.brush / placement().scale); // never so fine that it misses every pixel
  const value = erasing ? (overlay.lookalikes ? VOID : 0) : label;
  const path = [];
  const move = (event) => {
    const point = pointOf(event);
    overlay.repaint(paintLine(overlay.labels, sheet, path.at(-1) ?? point, point, radius, value));
    path.push(point);
  };
  overlay.show(sheet);
  gesture.painting = true;
  move(first);
  return {
    move,
    end() {
      overlay.invalidate();
      stroke({ path, radius, erasing });
    },
  };
}

function begin(event) {
  if (!state.sheet || active) return;
  if (event.button === 1 || event.altKey) active = panning();
  else if (state.playing) return togglePlay();
  else if (!className()) return askForClass(event);
  else active = ["brush", "erase"].includes(state.tool) ? painting(event) : prompting(event);
  if (state.masks === "hidden") update({ masks: "filled" });
  canvas.setPointerCapture(event.pointerId);
  redraw();
}

function finish(event) {
  if (state.sheet) active?.end(event);
  active = null;
  Object.assign(gesture, { box: null, painting: false });
  redraw();
}

export const gestureInProgress = () => active !== null;

export function mountPointer() {
  canvas.onpointerdown = begin;
  canvas.onpointerup = canvas.onpointercancel = finish;
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onpointermove = (event) => {
    if (!state.sheet) return;
    gesture.pointer = pointOf(event);
    active?.move(event);
    if (active || ["brush", "erase"].includes(state.tool)) redraw();
  };
  canvas.onpointerleave = () => {
    gesture.pointer = null;
    redraw();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    if (!state.sheet) return;
    zoom(Math.exp(-event.deltaY * ZOOM_PER_PIXEL * (event.ctrlKey ? PINCH_GAIN : 1)), pointOf(event));
  };
}
