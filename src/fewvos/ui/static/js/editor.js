// Changes to a sheet's labels. They apply in the order in which they were made, and each is saved at once.

import { post } from "./api.js";
import { complain, notify } from "./notices.js";
import { save } from "./outbox.js";
import { decode, encode, labelsIn } from "./rle.js";
import { VOID } from "./sheets.js";
import { className, keyOf, state, update } from "./store.js";

const UNDO_STEPS = 200;
const histories = new Map();
let queue = Promise.resolve();

export function historyOf(sheet) {
  const key = keyOf(sheet.subject);
  return histories.get(key) ?? histories.set(key, { undo: [], redo: [] }).get(key);
}

export const forgetHistories = () => histories.clear();
export const editsDone = () => queue;

const snapshot = ({ runs, speaksFor, source, object }) => ({ runs, speaksFor, source, object });
const mapLabels = (runs, change) => runs.map((value, place) => (place % 2 ? value : change(value)));

/** A sheet that only marks look-alikes says nothing about the rest of its picture, which is therefore void. */
export function onlyLookalikes({ runs }) {
  const labels = labelsIn(runs);
  return labels.has(VOID) && [...labels].every((label) => label === VOID || label === 0);
}

const drawable = (sheet) => (onlyLookalikes(sheet) ? [0, sheet.width * sheet.height] : sheet.runs);

/** Run `action` on the sheet and class of this moment, after all earlier edits. */
function enqueue(action) {
  const { sheet, label } = state;
  if (!sheet || !className(label)) return;
  update({ waiting: state.waiting + 1 });
  queue = queue
    .then(() => action(sheet, label))
    .catch((error) => complain(error.message))
    .then(() => update({ waiting: state.waiting - 1, sheet: state.sheet }));
}

function apply(sheet, version) {
  Object.assign(sheet, version);
  if (keyOf(state.sheet?.subject) === keyOf(sheet.subject)) Object.assign(state.sheet, version);
  save(sheet.subject, version.source === "drawn" ? version.runs : null, version.speaksFor);
}

function commit(sheet, label, runs, { object = null, spoken = sheet.speaksFor } = {}) {
  const history = historyOf(sheet);
  history.undo = [...history.undo.slice(1 - UNDO_STEPS), snapshot(sheet)];
  history.redo = [];
  apply(sheet, { runs, object, source: "drawn", speaksFor: [...new Set([...spoken, label])] });
}

function travel(from, to) {
  enqueue((sheet) => {
    const history = historyOf(sheet);
    if (!history[from].length) return;
    history[to].push(snapshot(sheet));
    apply(sheet, history[from].pop());
  });
}

export const undo = () => travel("undo", "redo");
export const redo = () => travel("redo", "undo");

const outline = async (sheet, query) => (await post("outline", { subject: sheet.subject, ...query })).runs;

/** Add a point [x, y, isPositive] to the object being outlined, or start a new one with a box. */
export function select({ point, box }) {
  enqueue(async (sheet, label) => {
    const continued = !box && sheet.object?.label === label && sheet.object;
    if (!continued && point && !point[2]) return removeObject(sheet, label, { point });
    // Outlining an object that the model got roughly right takes the place of the model's outline.
    const effect = (historyOf(sheet).undo[0] ?? sheet).source === "predicted" ? "replace" : "add";
    const begun = continued || { label, effect, runs: drawable(sheet), points: [], choices: [], box };
    await propose(sheet, { ...begun, points: point ? [...begun.points, point] : [], choices: [...begun.choices, 0] });
  });
}

/** A click may mean a part or the whole: take SAM's next reading of the same clicks. */
export function otherShape() {
  enqueue((sheet) => {
    const { object } = sheet;
    return object && propose(sheet, { ...object, choices: object.choices.with(-1, object.choices.at(-1) + 1) });
  });
}

async function propose(sheet, object) {
  const { runs, shapes } = await post("outline", { subject: sheet.subject, ...object });
  commit(sheet, object.label, runs, { object: { ...object, shapes } });
}

async function removeObject(sheet, label, { point, box }) {
  const prompt = { points: point ? [[point[0], point[1], true]] : [], box };
  const spokenFor = sheet.source === "drawn" || [...labelsIn(sheet.runs)].some(Boolean);
  if (spokenFor && !onlyLookalikes(sheet)) {
    commit(sheet, label, await outline(sheet, { ...prompt, label, effect: "remove", runs: sheet.runs }));
    return notify(`Kept as not “${className(label)}”, like all that is unmarked in this picture.`);
  }
  const runs = spokenFor ? sheet.runs : [VOID, sheet.width * sheet.height];
  const spoken = spokenFor ? sheet.speaksFor : []; // a look-alike of one class may well be another
  commit(sheet, label, await outline(sheet, { ...prompt, label: 0, effect: "add", runs }), { spoken });
}

export const reject = (prompt) => enqueue((sheet, label) => removeObject(sheet, label, prompt));

/** Paint a line of round dabs into `labels`, and return the rectangle that it touched. */
export function paintLine(labels, { width, height }, from, to, radius, value) {
  const [left, right] = [Math.min(from.x, to.x) - radius, Math.max(from.x, to.x) + radius];
  const [top, bottom] = [Math.min(from.y, to.y) - radius, Math.max(from.y, to.y) + radius];
  const area = {
    left: Math.max(0, Math.floor(left)),
    top: Math.max(0, Math.floor(top)),
    right: Math.min(width, Math.ceil(right)),
    bottom: Math.min(height, Math.ceil(bottom)),
  };
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  for (let y = area.top; y < area.bottom; y++) {
    for (let x = area.left; x < area.right; x++) {
      const [px, py] = [x + 0.5 - from.x, y + 0.5 - from.y];
      const along = Math.max(0, Math.min(1, (px * dx + py * dy) / (dx * dx + dy * dy || 1)));
      if ((px - along * dx) ** 2 + (py - along * dy) ** 2 <= radius ** 2) labels[y * width + x] = value;
    }
  }
  return area;
}

export function stroke({ path, radius, erasing }) {
  enqueue((sheet, label) => {
    const before = erasing ? sheet.runs : drawable(sheet);
    const labels = decode(before, sheet.width * sheet.height);
    const value = erasing ? (onlyLookalikes(sheet) ? VOID : 0) : label;
    path.forEach((point, place) => paintLine(labels, sheet, path[place - 1] ?? point, point, radius, value));
    const runs = encode(labels);
    if (String(runs) !== String(before)) commit(sheet, label, runs);
  });
}

export const nextObject = () => enqueue((sheet) => (sheet.object = null));

export function accept() {
  enqueue((sheet) => sheet.source === "predicted" && commit(sheet, sheet.speaksFor[0], sheet.runs));
}

export function markAbsent() {
  enqueue((sheet, label) =>
    commit(
      sheet,
      label,
      mapLabels(drawable(sheet), (value) => (value === label ? 0 : value)),
    ),
  );
}
