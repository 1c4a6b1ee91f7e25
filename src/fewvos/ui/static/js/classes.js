// The list of classes: choosing, adding, renaming and removing, and what the frame says about each.

import { $, el, emptyNote, fill, iconButton, plural } from "./dom.js";
import { editsDone, forgetHistories, onlyLookalikes } from "./editor.js";
import { confirmed, notify } from "./notices.js";
import { flush } from "./outbox.js";
import { command } from "./project.js";
import { labelsIn } from "./rle.js";
import { colourOf, state, update, watch } from "./store.js";

let renaming = null;

export function chooseClass(label) {
  if (label <= state.project.classes.length) update({ label });
}

export function askForClass(event) {
  event?.preventDefault(); // or the click would take the focus away again
  $("class-name").focus();
  if (event) notify("First name what you are looking for, under Classes.");
}

async function add(event) {
  event.preventDefault();
  const name = $("class-name").value.trim();
  if (!name) return askForClass();
  const { label } = await command("classes/add", { name });
  $("class-name").value = "";
  $("class-name").blur();
  update({ label, tool: "select" });
}

async function changeClasses(path, json) {
  await editsDone();
  await flush();
  await command(path, json);
}

async function remove(name, label) {
  const drawn = state.project.examples.filter((example) => example.speaks_for?.includes(label)).length;
  const text = `It is part of ${plural(drawn, "example")}. A copy of the examples as they are now goes to .fewvos/removed.`;
  if (drawn && !(await confirmed(`Remove “${name}”?`, text, "Remove"))) return;
  await changeClasses("classes/remove", { name });
  forgetHistories(); // they hold the labels' old numbers
  update({ label: 1 });
}

function startRenaming(name) {
  renaming = name;
  show();
  $("classes").querySelector("input").select();
}

function renameField(name) {
  const onblur = async ({ target }) => {
    const to = target.value.trim();
    try {
      if (to && to !== name) await changeClasses("classes/rename", { name, to });
    } finally {
      renaming = null;
      setTimeout(show); // not from within the event of the field that it removes
    }
  };
  const onkeydown = ({ key, target }) => {
    if (key === "Escape") target.value = name;
    if (key === "Escape" || key === "Enter") target.blur();
  };
  return el("li", {}, el("input.grow", { value: name, maxlength: 100, "aria-label": "Class name", onblur, onkeydown }));
}

function inThisFrame(label, present) {
  const { sheet } = state;
  if (sheet?.source === "predicted") {
    return sheet.speaksFor.includes(label) ? `${Math.round(sheet.presence[label] * 100)}% present` : "not looked for";
  }
  if (sheet?.source !== "drawn") return "";
  if (!sheet.speaksFor.includes(label)) return "not labelled";
  if (onlyLookalikes(sheet)) return "look-alike";
  return present.has(label) ? "drawn" : "not in frame";
}

function show() {
  const { classes } = state.project;
  const present = labelsIn(state.sheet?.runs ?? []);
  const rows = classes.map((name, place) => {
    const label = place + 1;
    if (name === renaming) return renameField(name);
    const choice = { "aria-pressed": label === state.label, title: name, onclick: () => chooseClass(label) };
    return el(
      "li",
      {},
      el(
        "button.choose.grow",
        choice,
        el("kbd", { colour: colourOf(label) }, label),
        el("span.clip", {}, name),
        el("small", {}, inThisFrame(label, present)),
      ),
      iconButton("pencil", `Rename ${name}`, () => startRenaming(name)),
      iconButton("trash", `Remove ${name}`, () => remove(name, label)),
    );
  });
  fill(
    $("classes"),
    rows.length ? rows : [emptyNote("What are you looking for?", "Name it, then click on it in any frame.")],
  );
  $("class-form").classList.toggle("wanted", !rows.length && Boolean(state.target));
  $("class-name").placeholder = rows.length ? "Another class" : "person, deer, crack…";
}

export function mountClasses() {
  $("class-form").onsubmit = add;
  watch(["project", "label", "sheet"], show);
}
