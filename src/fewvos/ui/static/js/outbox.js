// Drawings on their way to the server. Each waits in the browser's own storage until the server has written it,
// so that neither a reload nor a dead server loses it.

import { post, Unreachable } from "./api.js";
import { $, el, fill, plural } from "./dom.js";
import { icon } from "./icons.js";
import { complain, confirmed } from "./notices.js";
import { refresh } from "./project.js";
import { keyOf, state, update, watch } from "./store.js";

const RETRY_MS = 1500;
const waiting = new Map();
const refused = new WeakSet();
let sending = Promise.resolve();
let retry;

const prefix = () => `fewvos-drawing-1:${state.project.key}:`;

/** The drawing of this subject that is not saved yet. Its `runs` are null if it was undone altogether. */
export const unsent = (subject) => waiting.get(keyOf(subject));

export function save(subject, runs, speaksFor) {
  const { key: folder, classes } = state.project;
  const drawing = { folder, subject, classes, runs, speaks_for: speaksFor };
  waiting.set(keyOf(subject), drawing);
  try {
    localStorage.setItem(prefix() + keyOf(subject), JSON.stringify(drawing));
  } catch {
    // Storage is full or switched off. The copy in memory is still sent, and leaving the page asks first.
  }
  update({ unsaved: waiting.size });
  return flush();
}

export const flush = () => (sending = sending.then(sendAll));

function forget(key) {
  waiting.delete(key);
  localStorage.removeItem(prefix() + key);
}

async function sendAll() {
  if (!waiting.size) return;
  for (const [key, drawing] of [...waiting]) {
    try {
      await post("drawing", drawing);
      if (waiting.get(key) === drawing) forget(key);
    } catch (error) {
      if (error instanceof Unreachable) break;
      if (!refused.has(drawing)) complain(`Not saved: ${error.message}`);
      refused.add(drawing);
    }
  }
  await refresh();
  update({ unsaved: waiting.size });
  clearTimeout(retry);
  if (waiting.size) retry = setTimeout(flush, RETRY_MS);
}

async function offerToDiscard() {
  const text = "The server refuses them. They stay in this browser, and are offered again, until you discard them.";
  if (!(await confirmed("Discard the drawings that are not saved?", text, "Discard"))) return;
  for (const [key, drawing] of [...waiting]) if (refused.has(drawing)) forget(key);
  update({ unsaved: waiting.size });
}

function status() {
  const drawings = plural(state.unsaved, "drawing");
  if (!state.online)
    return el("span.row.warn", {}, icon("alert"), state.unsaved ? `${drawings} kept here` : "No server");
  if ([...waiting.values()].some((drawing) => refused.has(drawing))) {
    return el("button.small.bad", { onclick: offerToDiscard }, icon("alert"), `${drawings} not saved`);
  }
  if (state.unsaved || state.waiting) return el("span.muted", {}, "Saving…");
  return state.project.examples.length > 0 && el("span.row.muted", {}, icon("check"), "Saved");
}

export function mountOutbox() {
  for (const [name, stored] of Object.entries(localStorage)) {
    if (name.startsWith(prefix())) waiting.set(name.slice(prefix().length), JSON.parse(stored));
  }
  addEventListener("beforeunload", (event) => {
    const onlyInMemory = ([key, drawing]) => localStorage.getItem(prefix() + key) !== JSON.stringify(drawing);
    if (state.waiting || [...waiting].some(onlyInMemory)) event.preventDefault();
  });
  watch(["project", "unsaved", "online", "waiting"], () => fill($("saved"), [status()]));
  return flush();
}
