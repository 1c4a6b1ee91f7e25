// A sheet is one frame or photograph with its labels:
// { subject, picture, width, height, runs, speaksFor, source: "drawn" | "predicted" | "none", presence, object }.

import { get, request } from "./api.js";
import { unsent } from "./outbox.js";

const SCREEN_SIDE = 1920; // the longest side that is fetched until the user zooms in
export const VOID = 255;

export async function fetchPicture(subject, side) {
  const response = await request("GET", "picture", { query: { ...subject, side } });
  return createImageBitmap(await response.blob());
}

export async function fetchLabels(subject) {
  const before = unsent(subject);
  const { speaks_for: speaksFor, ...stored } = await get("labels", subject);
  const drawing = unsent(subject) ?? before;
  if (!drawing?.runs) return { ...stored, speaksFor };
  return { ...stored, runs: drawing.runs, speaksFor: drawing.speaks_for, source: "drawn" };
}

export async function fetchSheet(subject) {
  const [picture, labels] = await Promise.all([fetchPicture(subject, SCREEN_SIDE), fetchLabels(subject)]);
  return { subject, picture, object: null, ...labels };
}
