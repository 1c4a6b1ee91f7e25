// The list of examples and of photographs that wait to be drawn on.

import { offerRestore } from "./bin.js";
import { $, el, emptyNote, removeButton, renderList } from "./dom.js";
import { allSaved, forgetHistory } from "./editor.js";
import { go } from "./navigation.js";
import { mutate } from "./project.js";
import { className, colourOf, keyOf, state, subjectOf, watch } from "./store.js";
import { thumbnail } from "./videos.js";

let listedFor = [];

async function remove(example) {
  await allSaved();
  const removal = await mutate("examples/remove", { name: example.name });
  forgetHistory(subjectOf(example));
  offerRestore(example.drawn ? "The example" : "The photograph", removal);
}

function caption({ drawn, present, ruled_out: ruledOut }) {
  if (!drawn) return "Not drawn yet";
  if (!present.length) return `not ${ruledOut.map((id) => className(id)).join(", ")}`;
  const dots = present.slice(0, 4).map((id) => el("i.dot", { colour: colourOf(id) }));
  return [...dots, present.length === 1 ? className(present[0]) : `${present.length} classes`];
}

function tile(example) {
  const subject = subjectOf(example);
  const title = example.video ? `${example.video}, frame ${example.frame}` : example.name;
  return el(
    "li",
    {},
    el(
      "button.card",
      { "aria-current": keyOf(subject) === keyOf(state.target), title, onclick: () => go(subject) },
      thumbnail({ ...subject, masks: true }, example.version),
      el("small.clip.muted", {}, caption(example)),
    ),
    removeButton(title, () => remove(example)),
  );
}

function show() {
  const { examples } = state.project;
  const open = examples.find((example) => keyOf(subjectOf(example)) === keyOf(state.target));
  if (listedFor[0] === state.project && listedFor[1] === open) return; // nothing changes from frame to frame
  listedFor = [state.project, open];
  $("example-count").textContent = examples.length || "";
  const note = emptyNote("No examples yet", "Each frame or photograph that you draw on is saved here.");
  renderList($("examples"), examples.length ? examples.map(tile) : [note]);
}

export function mountExamples() {
  watch(["project", "target"], show);
}
