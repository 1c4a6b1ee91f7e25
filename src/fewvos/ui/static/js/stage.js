// Draws the canvas, zoomed and panned, with the feedback of the gesture in progress.

import { fetchPicture, predictionOf, shownObjects } from "./canvas.js";
import { $, clearedContext, el, render } from "./dom.js";
import { isLookalike } from "./drawing.js";
import { icon } from "./icons.js";
import { Overlay } from "./overlay.js";
import { innerPoint } from "./spans.js";
import { className, colourOf, state, watch } from "./store.js";

const MARGIN = { top: 42, side: 10 }; // the frame's state and actions stand above the picture
const MAX_ZOOM = 32;
const MAX_CAPTIONS = 60; // in view; more would hide the picture
const element = $("canvas");
const view = { zoom: 1, x: 0, y: 0, of: null }; // x, y: the picture's centre, from the stage's
let scheduled = false;

const overlay = new Overlay();
export const feedback = { pointer: null, cursor: false, box: null, stroke: null, pending: [] };

/** Where the picture stands on the stage: screen = left + x * scale. */
export function placement() {
  const { width, height } = state.canvas;
  const available = {
    width: element.clientWidth - 2 * MARGIN.side,
    height: element.clientHeight - MARGIN.top - MARGIN.side,
  };
  const scale = Math.min(available.width / width, available.height / height) * view.zoom;
  const left = MARGIN.side + (available.width - width * scale) / 2 + view.x;
  return { scale, left, top: MARGIN.top + (available.height - height * scale) / 2 + view.y };
}

export function pan(dx, dy) {
  const { scale } = placement();
  const [maxX, maxY] = [(state.canvas.width * scale) / 2, (state.canvas.height * scale) / 2];
  view.x = Math.max(-maxX, Math.min(maxX, view.x + dx));
  view.y = Math.max(-maxY, Math.min(maxY, view.y + dy));
  redraw();
}

/** Zoom so that the picture's point `about` stays where it is on the screen. */
export function zoom(factor, about = feedback.pointer) {
  if (!state.canvas) return;
  if (view.zoom * factor <= 1) return fit();
  const { x, y } = about ?? { x: state.canvas.width / 2, y: state.canvas.height / 2 };
  const before = placement();
  view.zoom = Math.min(MAX_ZOOM, view.zoom * factor);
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

async function loadFullResolution(canvas) {
  if (canvas.fullResolution || canvas.picture.width >= canvas.width || state.playing) return;
  canvas.fullResolution = true;
  canvas.picture = await fetchPicture(canvas.subject, Math.max(canvas.width, canvas.height));
  redraw();
}

function draw() {
  scheduled = false;
  const context = clearedContext(element);
  const { canvas } = state;
  if (!canvas) return;
  const source = canvas.subject.video ?? canvas.subject.example;
  if (view.of !== source) Object.assign(view, { zoom: 1, x: 0, y: 0, of: source });
  if (view.zoom > 1) loadFullResolution(canvas);
  const { scale, left, top } = placement();
  const area = [left, top, canvas.width * scale, canvas.height * scale];
  context.drawImage(canvas.picture, ...area);
  overlay.show(canvas);
  context.imageSmoothingEnabled = view.zoom < 2; // close up, show the very pixels that are stored
  const toScreen = (x, y) => [left + x * scale, top + y * scale];
  if (state.masks !== "hidden") {
    context.drawImage(overlay.element, ...area);
    drawCaptions(context, toScreen);
  }
  if (feedback.stroke) drawStroke(context, toScreen);
  drawFeedback(context, toScreen);
  $("fit").textContent = `${Math.round(scale * 100)}%`;
}

/** Each object's track, and what each look-alike is not. */
function drawCaptions(context, toScreen) {
  const { canvas } = state;
  const captions = shownObjects(canvas).flatMap((object) => {
    const text = isLookalike(object) ? `not ${className(object.class_id)}` : predictionOf(canvas, object)?.track;
    const point = text && innerPoint(object.spans, canvas.width);
    const [x, y] = point ? toScreen(point.x, point.y) : [-1, -1];
    return x >= 0 && y >= 0 && x < element.clientWidth && y < element.clientHeight ? [[text, x, y]] : [];
  });
  if (captions.length > MAX_CAPTIONS) return;
  const font = `600 12px ${getComputedStyle(element).fontFamily}`;
  Object.assign(context, { font, textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 3 });
  Object.assign(context, { strokeStyle: "#000c", fillStyle: "#fff" });
  for (const caption of captions) {
    context.strokeText(...caption);
    context.fillText(...caption);
  }
}

function drawStroke(context, toScreen) {
  const { path, width, erasing } = feedback.stroke;
  context.save();
  Object.assign(context, { lineWidth: width, lineCap: "round", lineJoin: "round", globalAlpha: 0.6 });
  context.strokeStyle = erasing ? "#fff" : colourOf(state.classId);
  context.beginPath();
  for (const { x, y } of [path[0], ...path]) context.lineTo(...toScreen(x, y));
  context.stroke();
  context.restore();
}

function drawFeedback(context, toScreen) {
  const { prompt } = state.canvas;
  const box = feedback.box ?? prompt?.box;
  Object.assign(context, { lineWidth: 1.5, strokeStyle: "#fff", shadowColor: "#000", shadowBlur: 3 });
  if (box) {
    const [[x0, y0], [x1, y1]] = [toScreen(box[0], box[1]), toScreen(box[2], box[3])];
    context.setLineDash([5, 4]);
    context.strokeRect(x0, y0, x1 - x0, y1 - y0);
    context.setLineDash([]);
  }
  for (const [x, y, positive] of [...(prompt?.points ?? []), ...feedback.pending]) {
    const [atX, atY] = toScreen(x, y);
    context.fillStyle = positive ? colourOf(state.classId) : "#16181f";
    circle(context, atX, atY, 7).fill();
    context.moveTo(atX - 3.5, atY);
    context.lineTo(atX + 3.5, atY);
    if (positive) context.rect(atX, atY - 3.5, 0, 7);
    context.stroke();
  }
  if (feedback.pointer && ["brush", "erase"].includes(state.tool)) {
    circle(context, ...toScreen(feedback.pointer.x, feedback.pointer.y), state.brush).stroke();
  }
  if (feedback.pointer && feedback.cursor) {
    const [x, y] = toScreen(feedback.pointer.x, feedback.pointer.y);
    context.strokeRect(x - 12, y, 24, 0);
    context.strokeRect(x, y - 12, 0, 24);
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
    return render($("stage-message"), [icon("alert"), el("h1", {}, "This cannot be shown"), el("p", {}, failure)]);
  render($("stage-message"), [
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
  new ResizeObserver(redraw).observe(element);
  $("fit").onclick = fit;
  watch(["canvas", "masks", "tool", "brush", "classId", "playing", "selection", "thresholds"], redraw);
  watch(["target", "failure"], showMessage);
  watch(["waiting"], () => {
    $("stage").classList.toggle("waiting", state.waiting > 0);
    if (!state.waiting) feedback.pending = [];
  });
}
