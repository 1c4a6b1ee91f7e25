// Draws the sheet, zoomed and panned, with the marks of the gesture in progress.

import { $, el, fill, freshContext } from "./dom.js";
import { icon } from "./icons.js";
import { Overlay } from "./overlay.js";
import { fetchPicture } from "./sheets.js";
import { colourOf, state, watch } from "./store.js";

const MARGIN = { top: 42, side: 10 }; // the frame's state and actions stand above the picture
const MOST_ZOOM = 32;
const canvas = $("canvas");
const view = { zoom: 1, x: 0, y: 0, of: null }; // x, y: the picture's centre, from the stage's
let scheduled = false;

export const overlay = new Overlay();
export const gesture = { pointer: null, box: null, pending: [], painting: false };

/** Where the picture stands on the stage: screen = left + x * scale. */
export function placement() {
  const { width, height } = state.sheet;
  const room = { width: canvas.clientWidth - 2 * MARGIN.side, height: canvas.clientHeight - MARGIN.top - MARGIN.side };
  const scale = Math.min(room.width / width, room.height / height) * view.zoom;
  const left = MARGIN.side + (room.width - width * scale) / 2 + view.x;
  return { scale, left, top: MARGIN.top + (room.height - height * scale) / 2 + view.y };
}

export function pan(dx, dy) {
  const { scale } = placement();
  const [reachX, reachY] = [(state.sheet.width * scale) / 2, (state.sheet.height * scale) / 2];
  view.x = Math.max(-reachX, Math.min(reachX, view.x + dx));
  view.y = Math.max(-reachY, Math.min(reachY, view.y + dy));
  redraw();
}

/** Zoom so that the picture's point `about` stays where it is on the screen. */
export function zoom(factor, about = gesture.pointer) {
  if (!state.sheet) return;
  if (view.zoom * factor <= 1) return fit();
  const { x, y } = about ?? { x: state.sheet.width / 2, y: state.sheet.height / 2 };
  const before = placement();
  view.zoom = Math.min(MOST_ZOOM, view.zoom * factor);
  const after = placement();
  pan(
    before.left - after.left + x * (before.scale - after.scale),
    before.top - after.top + y * (before.scale - after.scale),
  );
}

export function fit() {
  Object.assign(view, { zoom: 1, x: 0, y: 0 });
  redraw();
}

export function redraw() {
  if (!scheduled) requestAnimationFrame(draw);
  scheduled = true;
}

async function sharpen(sheet) {
  if (sheet.sharpened || sheet.picture.width >= sheet.width || state.playing) return;
  sheet.sharpened = true;
  sheet.picture = await fetchPicture(sheet.subject, Math.max(sheet.width, sheet.height));
  redraw();
}

function draw() {
  scheduled = false;
  const context = freshContext(canvas);
  const { sheet } = state;
  if (!sheet) return;
  const source = sheet.subject.video ?? sheet.subject.example;
  if (view.of !== source) Object.assign(view, { zoom: 1, x: 0, y: 0, of: source });
  if (view.zoom > 1) sharpen(sheet);
  const { scale, left, top } = placement();
  const area = [left, top, sheet.width * scale, sheet.height * scale];
  context.drawImage(sheet.picture, ...area);
  if (!gesture.painting) overlay.show(sheet);
  context.imageSmoothingEnabled = view.zoom < 2; // close up, show the very pixels that are stored
  if (state.masks !== "hidden") context.drawImage(overlay.canvas, ...area);
  drawMarks(context, (x, y) => [left + x * scale, top + y * scale]);
  $("fit").textContent = `${Math.round(scale * 100)}%`;
}

function drawMarks(context, toScreen) {
  const { object } = state.sheet;
  const box = gesture.box ?? object?.box;
  Object.assign(context, { lineWidth: 1.5, strokeStyle: "#fff", shadowColor: "#000", shadowBlur: 3 });
  if (box) {
    const [[x0, y0], [x1, y1]] = [toScreen(box[0], box[1]), toScreen(box[2], box[3])];
    context.setLineDash([5, 4]);
    context.strokeRect(x0, y0, x1 - x0, y1 - y0);
    context.setLineDash([]);
  }
  for (const [x, y, positive] of [...(object?.points ?? []), ...gesture.pending]) {
    const [atX, atY] = toScreen(x, y);
    context.fillStyle = positive ? colourOf(state.label) : "#16181f";
    circle(context, atX, atY, 7).fill();
    context.moveTo(atX - 3.5, atY);
    context.lineTo(atX + 3.5, atY);
    if (positive) context.rect(atX, atY - 3.5, 0, 7);
    context.stroke();
  }
  if (gesture.pointer && ["brush", "erase"].includes(state.tool)) {
    circle(context, ...toScreen(gesture.pointer.x, gesture.pointer.y), state.brush).stroke();
  }
}

function circle(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  return context;
}

function showMessage() {
  const { failure, target } = state;
  $("stage-message").hidden = Boolean(target && !failure);
  document.querySelector("main").classList.toggle("idle", !target);
  if (failure)
    return fill($("stage-message"), [icon("alert"), el("h1", {}, "This cannot be shown"), el("p", {}, failure)]);
  fill($("stage-message"), [
    icon("film"),
    el("h1", {}, "There are no videos in this folder yet"),
    el(
      "p",
      {},
      "Drop some here, or start ",
      el("code", {}, "fewvos ui FOLDER"),
      " on the folder that holds them. ",
      "Any format will do, and they never leave this computer.",
    ),
    el("button.primary", { onclick: () => $("video-files").click() }, icon("plus"), "Add videos"),
  ]);
}

export function mountStage() {
  new ResizeObserver(redraw).observe(canvas);
  $("fit").onclick = fit;
  watch(["sheet", "masks", "tool", "brush", "label", "playing"], redraw);
  watch(["target", "failure"], showMessage);
  watch(["waiting"], () => {
    $("stage").classList.toggle("waiting", state.waiting > 0);
    if (!state.waiting) gesture.pending = [];
  });
}
