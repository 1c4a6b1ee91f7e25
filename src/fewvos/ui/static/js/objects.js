// Edits that need no model: brush and eraser, marks on a whole frame, and operations on the selected objects.

import { predictionOf, selectedObjects, shownObjects } from "./canvas.js";
import { isLabelled, isLookalike, isMember, membersOf, newObject, withObject, withoutPixels } from "./drawing.js";
import { beginEdit, commit, enqueue, enqueueIfSeen } from "./editor.js";
import { alongPath, area, contains, overlap, splitAlong, union } from "./spans.js";
import { className, state, update } from "./store.js";
import { notify } from "./toasts.js";

const classesOf = (objects) => objects.filter(isMember).map((each) => each.class_id);
const isSelected = ({ id }) => state.selection.includes(id);

/** A stroke adds to the object of its class that it touches most, or else is a new one. */
export function paint(path, radius, canvas) {
  enqueue((canvas, classId) => {
    const stroke = alongPath(path, radius, canvas);
    const start = beginEdit(canvas, [classId]);
    const touched = membersOf(start.objects, classId)
      .map((object) => ({ object, pixels: overlap(object.spans, stroke) }))
      .filter(({ pixels }) => pixels)
      .sort((a, b) => isSelected(b.object) - isSelected(a.object) || b.pixels - a.pixels);
    const object = touched[0]?.object ?? newObject(start.objects, classId, "member", []);
    if (touched[0]?.pixels === area(stroke) || !stroke.length) return;
    commit(canvas, start, { objects: withObject(start.objects, { ...object, spans: union(object.spans, stroke) }) });
  }, canvas);
}

/** The eraser changes whatever lies under it, and says nothing about the chosen class. */
export function erase(path, radius, canvas) {
  enqueue((canvas) => {
    const stroke = alongPath(path, radius, canvas);
    const start = beginEdit(canvas, classesOf(shownObjects(canvas).filter(({ spans }) => overlap(spans, stroke))));
    commit(canvas, start, { objects: start.objects.map((each) => withoutPixels(each, stroke)) });
  }, canvas);
}

export function accept() {
  enqueueIfSeen((canvas) => {
    const open = Object.keys(canvas.presence)
      .map(Number)
      .filter((classId) => !isLabelled(canvas.drawing, classId));
    const start = beginEdit(canvas, open);
    commit(canvas, start, { absent: [...start.absent, ...open] }, { evenIfSame: true });
  });
}

export function markAbsent() {
  enqueueIfSeen((canvas, classId) => {
    const start = beginEdit(canvas, []);
    const objects = start.objects.filter((each) => !isMember(each) || each.class_id !== classId);
    commit(canvas, start, { objects, absent: [...start.absent, classId] });
  });
}

/** Each of `rejected` is { class_id, spans }, with an id if it is an object that shows. Nothing is adopted. */
export function markLookalike(canvas, rejected) {
  if (!rejected.some(({ spans }) => spans.length)) return;
  const start = beginEdit(canvas, []);
  const add = (objects, { class_id, spans }) => withObject(objects, newObject(objects, class_id, "lookalike", spans));
  commit(canvas, start, { objects: rejected.reduce(add, start.objects) });
  const tracked = rejected.some((each) => predictionOf(canvas, each)?.class_id === each.class_id);
  notify(`Kept as not “${className(rejected[0].class_id)}”${tracked ? ", along its whole track" : ""}.`);
  update({ selection: [] });
}

/** Select the smallest object at a point, or add it to the selection or take it out. */
export function pick(point, extend, canvas) {
  enqueue((canvas) => {
    const hits = shownObjects(canvas).filter(({ spans }) => contains(spans, point, canvas.width));
    const id = hits.sort((a, b) => area(a.spans) - area(b.spans))[0]?.id;
    const others = extend ? state.selection.filter((each) => each !== id) : [];
    canvas.prompt = null;
    update({ selection: id === undefined || (extend && state.selection.includes(id)) ? others : [...others, id] });
  }, canvas);
}

export function selectNext(direction) {
  enqueue((canvas) => {
    const ordered = shownObjects(canvas).sort((a, b) => direction * (a.spans[0] - b.spans[0]));
    const next = ordered[(ordered.findLastIndex(isSelected) + 1) % ordered.length];
    canvas.prompt = null;
    update({ selection: next ? [next.id] : [] });
  });
}

export function deselect() {
  enqueue((canvas) => {
    canvas.prompt = null;
    update({ selection: [] });
  });
}

/** `change` gets the drawing's objects and the selected ones among them, and returns the new objects. */
function changeSelected(change, otherClasses = []) {
  enqueue((canvas) => {
    const start = beginEdit(canvas, [...classesOf(selectedObjects(canvas)), ...otherClasses]);
    const selected = start.objects.filter(isSelected);
    if (selected.length) commit(canvas, start, { objects: change(start.objects, selected) });
  });
}

export function deleteSelected() {
  changeSelected((objects) => objects.filter((each) => !isSelected(each)));
  deselect();
}

export const rejectSelected = () =>
  enqueue((canvas) => markLookalike(canvas, selectedObjects(canvas).filter(isMember)));

export function reclassifySelected(classId) {
  const moved = (objects, each) =>
    each.kind === "void" ? objects : withObject(objects, { ...each, class_id: classId });
  const onlyLookalikes = selectedObjects(state.canvas).every(isLookalike);
  changeSelected((objects, selected) => selected.reduce(moved, objects), onlyLookalikes ? [] : [classId]);
}

export function mergeSelected() {
  changeSelected((objects, selected) => {
    const parts = selected.filter(isMember).sort((a, b) => area(b.spans) - area(a.spans));
    return parts.length < 2
      ? objects
      : withObject(objects, { ...parts[0], spans: parts.map((each) => each.spans).reduce(union) });
  });
}

export function splitSelected(from, to) {
  const { width } = state.canvas;
  const split = (objects, object) => {
    const [larger, smaller] = splitAlong(object.spans, from, to, width).sort((a, b) => area(b) - area(a));
    if (!smaller.length) return objects;
    const rest = objects.map((each) => (each === object ? { ...object, spans: larger } : each));
    return [...rest, newObject(objects, object.class_id, "member", smaller)];
  };
  changeSelected((objects, selected) => selected.filter(isMember).reduce(split, objects));
  update({ tool: "pick" });
}
