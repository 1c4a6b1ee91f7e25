// Clicks and boxes into objects, with SAM. `canvas.prompt` is the outline being refined:
// { object, start, basePixels, points, box, choices, candidates }, where `start` is the drawing before the first click
// and `basePixels` the predicted mask that the outline extends.

import { post } from "./api.js";
import { predictionOf, shownObjects } from "./canvas.js";
import { isMember, membersOf, newObject, withObject, withoutPixels } from "./drawing.js";
import { beginEdit, commit, enqueue } from "./editor.js";
import { markLookalike } from "./objects.js";
import { area, contains, covers, subtract, union } from "./spans.js";
import { state, update } from "./store.js";

const outline = (canvas, query) => post("outline", { subject: canvas.subject, ...query });
const pointOf = ({ x, y }, positive = true) => [x, y, positive];
const objectAt = (canvas, objects, point) => objects.findLast(({ spans }) => contains(spans, point, canvas.width));
const currentPrompt = ({ prompt }, classId) => (prompt?.object.class_id === classId ? prompt : null);

/** Refine the current outline if the click is about it. Else select the object that it hits, or outline a new one. */
export function addPoint(point, canvas) {
  enqueue(async (canvas, classId) => {
    const prompt = currentPrompt(canvas, classId);
    const hit = objectAt(canvas, membersOf(shownObjects(canvas), classId), point);
    if (hit && hit.id === prompt?.object.id) return refine(canvas, prompt, pointOf(point));
    if (hit) {
      canvas.prompt = null;
      return update({ selection: [hit.id] });
    }
    const points = [pointOf(point)];
    const answer = await outline(canvas, { points });
    const [mask, current] = [answer.spans, prompt?.object.spans];
    if (prompt && (covers(mask, current) || covers(current, mask))) return refine(canvas, prompt, points[0]);
    // If SAM's mask covers a predicted or selected object, the click was on a part that the object missed.
    const start = beginEdit(canvas, [classId]);
    const extendable = (each) => predictionOf(canvas, each) || state.selection.includes(each.id);
    const [incomplete] = coveredBy(membersOf(start.objects, classId).filter(extendable), mask);
    const object = incomplete ?? newObject(start.objects, classId, "member", []);
    applyOutline(canvas, { object, start, basePixels: object.spans, points, choices: [0] }, answer);
  }, canvas);
}

/** A box outlines a new object, in place of a rougher outline of the same one. */
export function addBox(box, canvas) {
  enqueue(async (canvas, classId) => {
    const answer = await outline(canvas, { box });
    const start = beginEdit(canvas, [classId]);
    const [rough] = coveredBy(membersOf(start.objects, classId), answer.spans);
    const object = rough ?? newObject(start.objects, classId, "member", []);
    applyOutline(canvas, { object, start, basePixels: [], points: [], box, choices: [0] }, answer);
  }, canvas);
}

/** The objects that a mask covers, largest first. */
const coveredBy = (objects, mask) =>
  objects.filter(({ spans }) => covers(mask, spans)).sort((a, b) => area(b.spans) - area(a.spans));

/** Take a part off the current or selected object. Any other object is, as a whole, not of its class. */
export function removePoint(point, canvas) {
  enqueue(async (canvas, classId) => {
    const prompt = currentPrompt(canvas, classId);
    const hit = objectAt(canvas, shownObjects(canvas).filter(isMember), point);
    if (prompt && (hit?.id === prompt.object.id || hit?.class_id !== classId)) {
      return refine(canvas, prompt, pointOf(point, false));
    }
    if (!hit) return rejectOutline(canvas, classId, { points: [pointOf(point)] });
    if (!state.selection.includes(hit.id)) return markLookalike(canvas, [hit]);
    const { spans } = await outline(canvas, { points: [pointOf(point)], part: true });
    const start = beginEdit(canvas, [hit.class_id]);
    commit(canvas, start, {
      objects: start.objects.map((each) => (each.id === hit.id ? withoutPixels(each, spans) : each)),
    });
  }, canvas);
}

/** Say that what is at a point, or in a box, is not of the chosen class. */
export function reject({ point, box }, canvas) {
  enqueue((canvas, classId) => {
    const hit = point && objectAt(canvas, shownObjects(canvas).filter(isMember), point);
    if (hit) return markLookalike(canvas, [{ ...hit, class_id: classId }]);
    return rejectOutline(canvas, classId, point ? { points: [pointOf(point)] } : { box });
  }, canvas);
}

async function rejectOutline(canvas, classId, query) {
  const { spans } = await outline(canvas, query);
  // SAM's outline may reach over a true member beside it, which only a box may reject.
  const preserved = membersOf(shownObjects(canvas), classId).filter(
    (each) => !(query.box && covers(spans, each.spans)),
  );
  markLookalike(canvas, [
    { class_id: classId, spans: preserved.reduce((rest, each) => subtract(rest, each.spans), spans) },
  ]);
}

/** A click may mean a part or the whole: take SAM's next candidate mask for the same prompt. */
export function otherShape() {
  enqueue((canvas) => {
    const { prompt } = canvas;
    return prompt && requestOutline(canvas, { ...prompt, choices: prompt.choices.with(-1, prompt.choices.at(-1) + 1) });
  });
}

const refine = (canvas, prompt, point) =>
  requestOutline(canvas, { ...prompt, points: [...prompt.points, point], choices: [...prompt.choices, 0] });

async function requestOutline(canvas, prompt) {
  const { points, box, choices } = prompt;
  applyOutline(canvas, prompt, await outline(canvas, { points, box, choices }));
}

/** Each candidate is applied to the drawing as it was before the first click, so a wrong one damages no neighbour. */
function applyOutline(canvas, prompt, { spans: mask, candidates }) {
  const { object, start, basePixels, points, box } = prompt;
  const others = start.objects.filter((each) => isMember(each) && each.id !== object.id);
  const clicked = ({ spans }) => points.some(([x, y, on]) => on && contains(spans, { x, y }, canvas.width));
  const covered = others.filter((each) => each.class_id !== object.class_id && covers(mask, each.spans));
  const replaced = covered.filter(clicked);
  const preserved = others.filter((each) => each.class_id === object.class_id || covered.includes(each));
  const free = preserved.reduce((rest, each) => (replaced.includes(each) ? rest : subtract(rest, each.spans)), mask);
  const outlined = { ...object, spans: union(basePixels, free) };
  const objects = withObject(
    start.objects.filter((each) => !replaced.includes(each)),
    outlined,
  );
  commit(canvas, canvas.prompt?.start === start ? beginEdit(canvas, []) : start, { objects });
  canvas.prompt = { object: outlined, start, basePixels, points, box, choices: prompt.choices, candidates };
  update({ selection: [] });
}
