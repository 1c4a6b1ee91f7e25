// Edits to a canvas, and their undo history. They apply in the order in which they were made, and are saved at once.

import { shownPredictions } from "./canvas.js";
import {
  applyEdit,
  editBetween,
  invertEdit,
  isEmpty,
  isLabelled,
  isMember,
  membersOf,
  withoutPixels,
} from "./drawing.js";
import { pause } from "./navigation.js";
import { flush, save } from "./outbox.js";
import { classOf, keyOf, state, update } from "./store.js";
import { notify, showError } from "./toasts.js";

const MAX_UNDO_STEPS = 200;
const MIN_VIEW_MS = 250; // a key pressed sooner was meant for the frame before
const histories = new Map();
let queue = Promise.resolve();

export function historyOf(subject) {
  const key = keyOf(subject);
  return histories.get(key) ?? histories.set(key, { undo: [], redo: [] }).get(key);
}

export const forgetHistory = (subject) => histories.delete(keyOf(subject));

export async function allSaved() {
  await queue;
  await flush();
}

/** Run `action` on the canvas and class of this moment, after all earlier edits. */
export function enqueue(action, canvas = state.canvas) {
  const { classId } = state;
  if (!canvas || !classOf(classId)) return;
  update({ waiting: state.waiting + 1 });
  queue = queue
    .then(() => action(canvas, classId))
    .catch(showError)
    .then(() => update({ waiting: state.waiting - 1, canvas: state.canvas }));
}

/** A key acts only on a frame that the user has seen: not on a passing one, nor on one that is still on its way. */
export function enqueueIfSeen(action) {
  const { canvas, target, playing } = state;
  if (!canvas) return;
  if (!playing && keyOf(canvas.subject) === keyOf(target) && performance.now() - canvas.shownAt >= MIN_VIEW_MS) {
    return enqueue(action);
  }
  pause();
  notify("Nothing was changed, as the picture was still moving. Press again if you mean this frame.");
}

/** The starting point of an edit: the drawing, with the visible predictions of these classes adopted into it. */
export function beginEdit(canvas, classIds) {
  const drawn = canvas.drawing.objects.filter(isMember);
  const adopted = shownPredictions(canvas)
    .filter((each) => classIds.includes(each.class_id))
    .map(({ id, class_id, kind, spans }) => ({ id, class_id, kind, spans }))
    .map((object) => drawn.reduce((rest, each) => withoutPixels(rest, each.spans), object))
    .filter(({ spans }) => spans.length);
  return { adopted, objects: [...canvas.drawing.objects, ...adopted], absent: canvas.drawing.absent };
}

/** Save the change from `start`, which `beginEdit` gave, to these objects and marks. */
export function commit(canvas, start, { objects = start.objects, absent = start.absent }, { evenIfSame = false } = {}) {
  const after = { objects: objects.filter(({ spans }) => spans.length), absent };
  const has = (drawing, classId) => membersOf(drawing.objects, classId).length > 0;
  // When a class's last object goes, its predictions must not come back in its place.
  const emptied = shownPredictions(canvas, after)
    .map((each) => each.class_id)
    .filter((classId) => has(start, classId) && !isLabelled(after, classId));
  after.absent = [...new Set([...absent, ...emptied])].filter((classId) => !has(after, classId));
  const nothing = { objects: [], absent: [] };
  const adoption = evenIfSame && start.adopted.length && { before: nothing, after: nothing, adopted: start.adopted };
  const edit = editBetween(start, after, start.adopted) ?? adoption;
  if (!edit) return;
  const history = historyOf(canvas.subject);
  history.undo = [...history.undo.slice(1 - MAX_UNDO_STEPS), stepOf(canvas, edit)];
  history.redo = [];
  apply(canvas, edit, null);
}

/** Undo resumes a step's outline only if no other tab has changed the drawing since, which `origin` tells. */
const stepOf = ({ prompt, origin }, edit) => ({ edit, prompt, origin });

function apply(canvas, edit, prompt) {
  const changed = { drawing: applyEdit(canvas.drawing, edit), prompt, model_labelled: false };
  Object.assign(canvas, changed);
  if (keyOf(state.canvas?.subject) === keyOf(canvas.subject)) Object.assign(state.canvas, changed);
  save(canvas.subject, edit);
}

/** An edit without the objects and marks of classes that have been removed since. */
function withoutRemovedClasses(edit) {
  const exists = (object) => object.kind === "void" || classOf(object.class_id);
  const kept = ({ objects, absent }) => ({ objects: objects.filter(exists), absent: absent.filter(classOf) });
  return { ...edit, before: kept(edit.before), after: kept(edit.after), adopted: edit.adopted.filter(exists) };
}

function moveInHistory(from, to) {
  if (state.playing || keyOf(state.canvas?.subject) !== keyOf(state.target)) return pause();
  enqueue((canvas) => {
    const history = historyOf(canvas.subject);
    while (history[from].length) {
      const step = history[from].pop();
      const edit = withoutRemovedClasses(step.edit);
      if (isEmpty(edit.before) && isEmpty(edit.after) && !edit.adopted.length) continue;
      history[to].push(stepOf(canvas, edit));
      return apply(
        canvas,
        from === "undo" ? invertEdit(edit) : edit,
        step.origin === canvas.origin ? step.prompt : null,
      );
    }
  });
}

export const undo = () => moveInHistory("undo", "redo");
export const redo = () => moveInHistory("redo", "undo");
