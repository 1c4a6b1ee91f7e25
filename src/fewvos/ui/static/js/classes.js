// The list of classes: choosing, adding, renaming and removing, each one's count in the frame, and its threshold.

import { offerRestore } from "./bin.js";
import { shownObjects } from "./canvas.js";
import { $, el, emptyNote, iconButton, percent, plural, removeButton, render, renderList } from "./dom.js";
import { isLabelled, isLookalike, membersOf } from "./drawing.js";
import { allSaved } from "./editor.js";
import { startJob } from "./jobs.js";
import { mutate } from "./project.js";
import { classOf, colourOf, jobRunning, state, update, watch } from "./store.js";
import { notify } from "./toasts.js";

let renaming = null;

export function chooseClass(index) {
  const chosen = state.project.classes[index];
  if (chosen) update({ classId: chosen.id });
}

export function askForClass(event) {
  event?.preventDefault(); // or the click would take the focus away again
  $("class-name").focus();
  if (event) notify("First name or choose what you are looking for, under Classes.");
}

async function add(event) {
  event.preventDefault();
  const name = $("class-name").value.trim();
  if (!name) return askForClass();
  const { id } = await mutate("classes/add", { name });
  $("class-name").value = "";
  $("class-name").blur();
  update({ classId: id, tool: "outline" });
}

async function remove({ id, name }) {
  await allSaved();
  offerRestore(`“${name}”`, await mutate("classes/remove", { id }));
}

export function startRenaming(id = state.classId) {
  renaming = id;
  show();
  $("classes").querySelector("input[type=text]")?.select();
}

function renameField({ id, name }) {
  const onblur = async ({ target }) => {
    const to = target.value.trim();
    try {
      if (to && to !== name) await mutate("classes/rename", { id, name: to });
    } finally {
      renaming = null;
      setTimeout(show); // not from within the event of the field that it removes
    }
  };
  const onkeydown = ({ key, target }) => {
    if (key === "Escape") target.value = name;
    if (key === "Escape" || key === "Enter") target.blur();
  };
  const field = { type: "text", value: name, maxlength: 100, "aria-label": "Class name", onblur, onkeydown };
  return el("li", {}, el("input.grow", field));
}

function inThisFrame(id, objects) {
  const { drawing, presence } = state.canvas;
  const count = membersOf(objects, id).length;
  if (isLabelled(drawing, id)) return count ? `${count} drawn` : "not in frame";
  if (count) return `${count} found · ${percent(presence[id])}`;
  const lookalikes = objects.filter((each) => isLookalike(each) && each.class_id === id).length;
  if (lookalikes) return plural(lookalikes, "look-alike");
  if (id in presence) return "none found";
  return objects.length ? "not labelled" : "";
}

/** The frame follows the slider at once; the results follow when it is let go. */
function thresholdSlider({ id, name, threshold }) {
  const value = state.thresholds[id] ?? threshold;
  const slider = {
    type: "range",
    min: 0.01,
    max: 0.99,
    step: 0.01,
    value,
    disabled: jobRunning() && state.project.job.kind !== "threshold" ? "" : null,
    "aria-label": `Threshold of ${name}`,
    oninput: ({ target }) => update({ thresholds: { ...state.thresholds, [id]: Number(target.value) } }),
    onchange: () => storeThresholds(true),
  };
  const title = "Objects that score less are left out of the results";
  return el("label.threshold", { title }, "Threshold", el("input.grow", slider), percent(value));
}

let thresholdsMoved = false;

/** A slider may move again while the results are being changed, so this is also called when that has ended. */
async function storeThresholds(moved) {
  thresholdsMoved ||= moved;
  if (jobRunning() || !thresholdsMoved) return;
  thresholdsMoved = false;
  const { thresholds } = state;
  try {
    await startJob("thresholds", { thresholds });
  } finally {
    if (state.thresholds === thresholds && !thresholdsMoved) update({ thresholds: {} });
  }
}

function row(each, index, objects) {
  const { id, name } = each;
  if (id === renaming) return renameField(each);
  const choice = { "aria-current": id === state.classId, title: name, onclick: () => chooseClass(index) };
  return el(
    "li",
    {},
    el(
      "button.choose.grow",
      choice,
      el("kbd", { colour: colourOf(id) }, index + 1),
      el("span.clip", {}, name),
      el("small", {}, state.canvas && inThisFrame(id, objects)),
    ),
    iconButton("pencil", `Rename ${name}`, () => startRenaming(id)),
    removeButton(name, () => remove(each)),
    each.threshold != null && thresholdSlider(each),
  );
}

function show() {
  const { classes } = state.project;
  const objects = state.canvas ? shownObjects(state.canvas) : [];
  const rows = classes.map((each, index) => row(each, index, objects));
  if (rows.length) renderList($("classes"), rows);
  else render($("classes"), [emptyNote("What are you looking for?", "Name it, then click on it in any frame.")]);
  $("class-form").classList.toggle("wanted", !rows.length && Boolean(state.target));
  $("class-name").placeholder = rows.length ? "Another class" : "person, deer, crack…";
}

function followProject() {
  if (!classOf(state.classId)) {
    const classId = state.project.classes[0]?.id ?? null;
    if (classId !== state.classId) update({ classId });
  }
  storeThresholds(false);
}

export function mountClasses() {
  $("class-form").onsubmit = add;
  watch(["project"], followProject);
  watch(["project", "classId", "canvas", "thresholds"], show);
}
