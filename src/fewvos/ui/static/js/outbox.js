// Edits on their way to the server, in order. Each waits in the browser's own storage until the server has written it,
// so that neither a reload nor a dead server loses it.

import { post, Unreachable } from "./api.js";
import { $, el, fill, plural } from "./dom.js";
import { icon } from "./icons.js";
import { complain, confirmed, resolve } from "./notices.js";
import { refresh } from "./project.js";
import { keyOf, state, update, watch } from "./store.js";

const RETRY_MS = 1500;
const waiting = new Set(); // of { id, folder, subject, edit }
const refused = new WeakSet();
let sending = Promise.resolve();
let retry;
let made = 0;

const prefix = () => `fewvos-edit-2:${state.project.key}:`;
const isRefused = (message) => refused.has(message);
const subjectsOf = (messages) => new Set(messages.map(({ subject }) => keyOf(subject)));
const count = () => update({ unsaved: subjectsOf([...waiting]).size });

export const unsentEdits = (subject) =>
  [...waiting].filter((message) => keyOf(message.subject) === keyOf(subject)).map(({ edit }) => edit);

export function save(subject, edit) {
  const id = `${Date.now()}-${String(made++).padStart(8, "0")}-${crypto.randomUUID()}`; // they sort as they were made
  const message = { id, folder: state.project.key, subject, edit };
  waiting.add(message);
  try {
    localStorage.setItem(prefix() + id, JSON.stringify(message));
  } catch {
    // Storage is full or switched off. The copy in memory is still sent, and leaving the page asks first.
  }
  count();
  return flush();
}

export const flush = () => (sending = sending.then(sendAll));

function forget(message) {
  waiting.delete(message);
  localStorage.removeItem(prefix() + message.id);
}

async function sendAll() {
  if (!waiting.size) return;
  const blocked = new Set(); // an edit must not overtake an earlier one of its picture
  for (const message of waiting) {
    if (blocked.has(keyOf(message.subject))) continue;
    try {
      await post("edit", message);
      forget(message);
    } catch (error) {
      if (error instanceof Unreachable) break;
      if (!isRefused(message)) complain({ message: `Not saved: ${error.message}`, topic: "unsaved" });
      refused.add(message);
      blocked.add(keyOf(message.subject));
    }
  }
  await refresh();
  if (![...waiting].some(isRefused)) resolve("unsaved");
  count();
  clearTimeout(retry);
  if (waiting.size) retry = setTimeout(flush, RETRY_MS);
}

async function offerToDiscard() {
  const text = "The server refuses them. They stay in this browser, and are offered again, until you discard them.";
  if (!(await confirmed("Discard the changes that are not saved?", text, "Discard"))) return;
  [...waiting].filter(isRefused).forEach(forget);
  resolve("unsaved");
  count();
}

function status() {
  const drawings = plural(state.unsaved, "drawing");
  if (!state.online)
    return el("span.row.warn", {}, icon("alert"), state.unsaved ? `${drawings} kept here` : "No server");
  if ([...waiting].some(isRefused)) {
    return el("button.small.bad", { onclick: offerToDiscard }, icon("alert"), `${drawings} not saved`);
  }
  if (state.unsaved || state.waiting) return el("span.muted", {}, "Saving…");
  return state.project.examples.length > 0 && el("span.row.muted", {}, icon("check"), "Saved");
}

export function mountOutbox() {
  const stored = Object.keys(localStorage).filter((name) => name.startsWith(prefix()));
  for (const name of stored.sort()) waiting.add(JSON.parse(localStorage.getItem(name)));
  addEventListener("beforeunload", (event) => {
    if (state.waiting || [...waiting].some(({ id }) => !localStorage.getItem(prefix() + id))) event.preventDefault();
  });
  watch(["project", "unsaved", "online", "waiting"], () => fill($("saved"), [status()]));
  return flush();
}
