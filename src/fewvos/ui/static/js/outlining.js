// Clicks and boxes into objects, with SAM. `canvas.prompt` is the outline that is being refined:
// { object, start, kept, points, box, choices, shapes }, where `start` is the drawing before it and `kept` the
// predicted pixels that it adds to.

import { post } from "./api.js";
import { predictionOf, shownObjects } from "./canvas.js";
import { isMember, membersOf, newObject, withObject, without } from "./drawing.js";
import { adopting, commit, enqueue } from "./editor.js";
import { markLookalike } from "./objects.js";
import { area, contains, covers, subtract, union } from "./spans.js";
import { state, update } from "./store.js";

const outline = (canvas, query) => post("outline", { subject: canvas.subject, ...query });
const pointOf = ({ x, y }, positive = true) => [x, y, positive];
const at = (canvas, objects, point) => objects.findLast(({ spans }) => contains(spans, point, canvas.width));
const currentPrompt = ({ prompt }, classId) => (prompt?.object.class_id === classId ? prompt : null);

/** Refine the current outline if the click is about it. Else select the object that it hits, or outline a new one. */
export function addPoint(point, canvas) {
  enqueue(async (canvas, classId) => {
    const prompt = currentPrompt(canvas, classId);
    const hit = at(canvas, membersOf(shownObjects(canvas), classId), point);
    if (hit && hit.id === prompt?.object.id) return refine(canvas, prompt, pointOf(point));
    if (hit) {
      canvas.prompt = null;
      return update({ selection: [hit.id] });
    }
    const points = [pointOf(point)];
    const answer = await outline(canvas, { points });
    const [mask, current] = [answer.spans, prompt?.object.spans];
    if (prompt && (covers(mask, current) || covers(current, mask))) return refine(canvas, prompt, points[0]);
    // If SAM's object takes in a predicted or selected one, the click was on a part that this one missed.
    const start = adopting(canvas, [classId]);
    const extendable = (each) => predictionOf(canvas, each) || state.selection.includes(each.id);
    const [missing] = largestFirst(membersOf(start.objects, classId).filter(extendable), mask);
    const object = missing ?? newObject(start.objects, classId, "member", []);
    show(canvas, { object, start, kept: object.spans, points, choices: [0] }, answer);
  }, canvas);
}

/** A box outlines a new object, in place of a rougher outline of the same one. */
export function addBox(box, canvas) {
  enqueue(async (canvas, classId) => {
    const answer = await outline(canvas, { box });
    const start = adopting(canvas, [classId]);
    const [rough] = largestFirst(membersOf(start.objects, classId), answer.spans);
    const object = rough ?? newObject(start.objects, classId, "member", []);
    show(canvas, { object, start, kept: [], points: [], box, choices: [0] }, answer);
  }, canvas);
}

const largestFirst = (objects, mask) =>
  objects.filter(({ spans }) => covers(mask, spans)).sort((a, b) => area(b.spans) - area(a.spans));

/** Take a part off the current or selected object. Any other object is, as a whole, not of its class. */
export function removePoint(point, canvas) {
  enqueue(async (canvas, classId) => {
    const prompt = currentPrompt(canvas, classId);
    const hit = at(canvas, shownObjects(canvas).filter(isMember), point);
    if (prompt && (hit?.id === prompt.object.id || hit?.class_id !== classId)) {
      return refine(canvas, prompt, pointOf(point, false));
    }
    if (!hit) return rejectOutline(canvas, classId, { points: [pointOf(point)] });
    if (!state.selection.includes(hit.id)) return markLookalike(canvas, [hit]);
    const { spans } = await outline(canvas, { points: [pointOf(point)], part: true });
    const start = adopting(canvas, [hit.class_id]);
    commit(canvas, start, { objects: start.objects.map((each) => (each.id === hit.id ? without(each, spans) : each)) });
  }, canvas);
}

/** Say that what is at a point, or in a box, is not of the chosen class. */
export function reject({ point, box }, canvas) {
  enqueue((canvas, classId) => {
    const hit = point && at(canvas, shownObjects(canvas).filter(isMember), point);
    if (hit) return markLookalike(canvas, [{ ...hit, class_id: classId }]);
    return rejectOutline(canvas, classId, point ? { points: [pointOf(point)] } : { box });
  }, canvas);
}

async function rejectOutline(canvas, classId, query) {
  const { spans } = await outline(canvas, query);
  // SAM's outline may reach over a true member beside it, which only a box may reject.
  const spared = membersOf(shownObjects(canvas), classId).filter((each) => !(query.box && covers(spans, each.spans)));
  markLookalike(canvas, [
    { class_id: classId, spans: spared.reduce((rest, each) => subtract(rest, each.spans), spans) },
  ]);
}

/** A click may mean a part or the whole: take SAM's next reading of the same clicks. */
export function otherShape() {
  enqueue((canvas) => {
    const { prompt } = canvas;
    return prompt && propose(canvas, { ...prompt, choices: prompt.choices.with(-1, prompt.choices.at(-1) + 1) });
  });
}

const refine = (canvas, prompt, point) =>
  propose(canvas, { ...prompt, points: [...prompt.points, point], choices: [...prompt.choices, 0] });

async function propose(canvas, prompt) {
  const { points, box, choices } = prompt;
  show(canvas, prompt, await outline(canvas, { points, box, choices }));
}

/** Each reading is laid on the drawing as it was before the first, so that a wrong one costs no other object. */
function show(canvas, prompt, { spans: mask, shapes }) {
  const { object, start, kept, points, box } = prompt;
  const others = start.objects.filter((each) => isMember(each) && each.id !== object.id);
  const clicked = ({ spans }) => points.some(([x, y, on]) => on && contains(spans, { x, y }, canvas.width));
  const swallowed = others.filter((each) => each.class_id !== object.class_id && covers(mask, each.spans));
  const replaced = swallowed.filter(clicked);
  const spared = others.filter((each) => each.class_id === object.class_id || swallowed.includes(each));
  const free = spared.reduce((rest, each) => (replaced.includes(each) ? rest : subtract(rest, each.spans)), mask);
  const outlined = { ...object, spans: union(kept, free) };
  const objects = withObject(
    start.objects.filter((each) => !replaced.includes(each)),
    outlined,
  );
  commit(canvas, canvas.prompt?.start === start ? adopting(canvas, []) : start, { objects });
  canvas.prompt = { object: outlined, start, kept, points, box, choices: prompt.choices, shapes };
  update({ selection: [] });
}
