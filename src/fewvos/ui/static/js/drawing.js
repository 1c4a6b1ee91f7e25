// A drawing is { objects, absent }. An object is { id, class_id, kind: "member" | "lookalike" | "void", spans }, and
// `absent` lists the classes that are marked as not here. An edit is { before, after, adopted, undo }: the objects and
// marks that one action changed, and the predicted objects that it took over. See ui/drawing.py.

import { covers, subtract } from "./spans.js";

const RANDOM_IDS = { from: 5000, count: 25000 }; // the server numbers imported objects below, and predicted ones above

export const isMember = (object) => object.kind === "member";
export const isLookalike = (object) => object.kind === "lookalike";
export const membersOf = (objects, classId) => objects.filter((each) => isMember(each) && each.class_id === classId);
export const isEmpty = ({ objects, absent }) => !objects.length && !absent.length;

/** Whether the drawing says where all of this class is. A look-alike says nothing of the rest of its picture. */
export const isLabelled = ({ objects, absent }, classId) =>
  absent.includes(classId) || membersOf(objects, classId).length > 0;

/** A random id, since another tab may be drawing on the same picture. */
export function newObject(objects, classId, kind, spans) {
  const id = RANDOM_IDS.from + Math.floor(Math.random() * RANDOM_IDS.count);
  if (objects.some((each) => each.id === id)) return newObject(objects, classId, kind, spans);
  return { id, class_id: classId, kind, spans };
}

/** The object without these pixels: the very same one if it has none of them. */
export function withoutPixels(object, spans) {
  const rest = subtract(object.spans, spans);
  const same = rest.length === object.spans.length && rest.every((value, index) => value === object.spans[index]);
  return same ? object : { ...object, spans: rest };
}

/** Add or replace an object, and take its pixels from those that cannot share them. */
export function withObject(objects, object) {
  const others = objects
    .filter((each) => each.id !== object.id)
    .map((each) => {
      if (isLookalike(each) === isLookalike(object))
        return isLookalike(each) ? each : withoutPixels(each, object.spans);
      if (each.class_id !== object.class_id) return each;
      return covers(object.spans, each.spans) ? { ...each, spans: [] } : withoutPixels(each, object.spans);
    });
  return [...others, object];
}

/** The predicted objects that the drawing does not overrule. */
export function remainingPredictions({ objects, absent }, predicted) {
  const labelled = new Set([...absent, ...objects.filter(isMember).map((each) => each.class_id)]);
  const lookalikes = objects.filter(isLookalike);
  const isRejected = ({ class_id, spans }) =>
    lookalikes.some((each) => each.class_id === class_id && covers(each.spans, spans));
  return predicted.filter((each) => !labelled.has(each.class_id) && !isRejected(each));
}

/** The edit that leads from one drawing to another, or null if they are the same. */
export function editBetween(before, after, adopted) {
  const changed = (drawing, other) => {
    const kept = new Set(other.objects);
    return {
      objects: drawing.objects.filter((each) => !kept.has(each)),
      absent: drawing.absent.filter((each) => !other.absent.includes(each)),
    };
  };
  const edit = { before: changed(before, after), after: changed(after, before), adopted, undo: false };
  return isEmpty(edit.before) && isEmpty(edit.after) ? null : edit;
}

export const invertEdit = ({ before, after, adopted, undo }) => ({
  before: after,
  after: before,
  adopted,
  undo: !undo,
});

/** Whole objects are replaced here. The server merges them with other tabs' work pixel by pixel. */
export function applyEdit(drawing, { before, after, adopted, undo }) {
  const ids = (objects) => new Set(objects.map(({ id }) => id));
  const [replaced, taken] = [ids([...before.objects, ...after.objects]), ids(adopted)];
  const added = undo ? [] : adopted.filter((each) => !isLabelled(drawing, each.class_id));
  const objects = [...[...drawing.objects, ...added].filter(({ id }) => !replaced.has(id)), ...after.objects];
  return {
    objects: undo ? objects.filter(({ id }) => !taken.has(id)) : objects,
    absent: [...new Set([...drawing.absent.filter((each) => !before.absent.includes(each)), ...after.absent])],
  };
}
