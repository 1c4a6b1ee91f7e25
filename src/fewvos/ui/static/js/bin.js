// The bin, from which examples, photographs and classes are restored.

import { apiUrl, get } from "./api.js";
import { $, el, emptyNote, plural, render, renderList } from "./dom.js";
import { icon } from "./icons.js";
import { mutate } from "./project.js";
import { state, watch } from "./store.js";
import { notify } from "./toasts.js";

const KINDS = { example: "Example", photo: "Photograph", class: "Class" };

const restore = (name) => mutate("bin/restore", { name });

/** `removal` is the server's answer to a removal. */
export function offerRestore(what, removal) {
  notify(`${what} is in the bin.`, { label: "Restore", run: () => restore(removal.item) });
}

function row({ name, kind, title, pictures, removed }) {
  const onclick = async ({ detail }) => {
    if (detail > 1) return; // the second click of a double click would hit the next row
    $("bin-outcome").textContent = await restore(name).then(
      () => "",
      (error) => error.message,
    );
    await show();
  };
  const what = kind === "class" ? `Class, in ${plural(pictures, "example")}` : KINDS[kind];
  return el(
    "li.row.card",
    {},
    pictures
      ? el("img", { src: apiUrl("bin/thumbnail", { name }), alt: "", loading: "lazy" })
      : el("span.no-picture.muted", {}, icon("trash")),
    el("span.grow", {}, el("b.clip", {}, title), el("small.muted", {}, `${what} · removed ${removed}`)),
    el("button", { onclick, "aria-label": `Restore ${title}` }, "Restore"),
  );
}

async function show() {
  const items = await get("bin");
  if (items.length) renderList($("bin-items"), items.map(row));
  else render($("bin-items"), [emptyNote("The bin is empty", "Removed examples, photographs and classes wait here.")]);
}

export async function openBin() {
  $("bin-outcome").textContent = "";
  await show();
  $("bin-dialog").showModal();
}

export function mountBin() {
  $("bin-open").onclick = openBin;
  watch(["project"], () => ($("bin-open").hidden = !state.project.bin));
}
