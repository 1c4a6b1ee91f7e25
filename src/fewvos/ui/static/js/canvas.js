// A canvas is one frame or photograph with what is drawn and predicted on it:
// { subject, picture, width, height, drawing, model_labelled, predicted, presence, thresholds, prompt, origin,
// shownAt }. `origin` is the drawing as it last came from the server with changes that this tab did not make.

import { get, request } from "./api.js";
import { applyEdit, remainingPredictions } from "./drawing.js";
import { unsentEdits } from "./outbox.js";
import { classOf, state } from "./store.js";

const SCREEN_SIDE = 1920; // the longest side that is fetched until the user zooms in

export async function fetchPicture(subject, side) {
  const response = await request("GET", "picture", { query: { ...subject, side } });
  return createImageBitmap(await response.blob());
}

export async function fetchLabels(subject) {
  const earlier = unsentEdits(subject); // one may be saved just after the server has answered
  const labels = await get("labels", subject);
  const edits = [...new Set([...earlier, ...unsentEdits(subject)])];
  return { ...labels, drawing: edits.reduce(applyEdit, labels.drawing) };
}

export async function fetchCanvas(subject) {
  const [picture, labels] = await Promise.all([fetchPicture(subject, SCREEN_SIDE), fetchLabels(subject)]);
  return { subject, picture, prompt: null, origin: labels.drawing, ...labels };
}

/** The predicted objects that would show beside this drawing. */
export function shownPredictions(canvas, drawing = canvas.drawing) {
  const threshold = (classId) => state.thresholds[classId] ?? canvas.thresholds[classId];
  const confident = canvas.predicted.filter((each) => classOf(each.class_id) && each.score >= threshold(each.class_id));
  return remainingPredictions(drawing, confident);
}

/** Every visible object, in drawing order. */
export const shownObjects = (canvas) => [...shownPredictions(canvas), ...canvas.drawing.objects];

/** An adopted object keeps its id, and so its track. */
export const predictionOf = (canvas, object) => canvas.predicted.find(({ id }) => id === object.id);

export const selectedObjects = (canvas) => shownObjects(canvas).filter(({ id }) => state.selection.includes(id));
