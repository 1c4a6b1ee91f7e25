// An ordered, retrying queue of edits for the server. Each stays in localStorage until the server has written it, so
// that neither a reload nor a dead server loses it.

import { post, ServerUnreachableError } from "./api.js";
import { $, el, plural, render } from "./dom.js";
import { icon } from "./icons.js";
import { refresh } from "./project.js";
import { keyOf, state, update, watch } from "./store.js";
import { askConfirmation, dismissTopic, showError } from "./toasts.js";

const RETRY_MS = 1500;
const queued = new Set(); // of { id, folder, subject, edit }
const refused = new WeakSet();
let sending = Promise.resolve();
let retry;
let sequence = 0;

const prefix = () => `fewvos-edit-2:${state.project.key}:`;
const isRefused = (message) => refused.has(message);
const subjectsOf = (messages) => new Set(messages.map(({ subject }) => keyOf(subject)));
const publishCount = () => update({ unsaved: subjectsOf([...queued]).size });

export const unsentEdits = (subject) =>
  [...queued].filter((message) => keyOf(message.subject) === keyOf(subject)).map(({ edit }) => edit);

export function save(subject, edit) {
  const id = `${Date.now()}-${String(sequence++).padStart(8, "0")}-${crypto.randomUUID()}`; // sorts by age
  const message = { id, folder: state.project.key, subject, edit };
  queued.add(message);
  try {
    localStorage.setItem(prefix() + id, JSON.stringify(message));
  } catch {
    // Storage is full or switched off. The copy in memory is still sent, and leaving the page asks first.
  }
  publishCount();
  return flush();
}

export const flush = () => (sending = sending.then(sendAll));

function dequeue(message) {
  queued.delete(message);
  localStorage.removeItem(prefix() + message.id);
}

async function sendAll() {
  if (!queued.size) return;
  const blocked = new Set(); // an edit must not overtake an earlier one of its picture
  for (const message of queued) {
    if (blocked.has(keyOf(message.subject))) continue;
    try {
      await post("edit", message);
      dequeue(message);
    } catch (error) {
      if (error instanceof ServerUnreachableError) break;
      if (!isRefused(message)) showError({ message: `Not saved: ${error.message}`, topic: "unsaved" });
      refused.add(message);
      blocked.add(keyOf(message.subject));
    }
  }
  await refresh();
  if (![...queued].some(isRefused)) dismissTopic("unsaved");
  publishCount();
  clearTimeout(retry);
  if (queued.size) retry = setTimeout(flush, RETRY_MS);
}

async function offerToDiscard() {
  const text = "The server refuses them. They stay in this browser, and are offered again, until you discard them.";
  if (!(await askConfirmation("Discard the changes that are not saved?", text, "Discard"))) return;
  [...queued].filter(isRefused).forEach(dequeue);
  dismissTopic("unsaved");
  publishCount();
}

function status() {
  const drawings = plural(state.unsaved, "drawing");
  if (!state.online)
    return el("span.row.warn", {}, icon("alert"), state.unsaved ? `${drawings} kept here` : "No server");
  if ([...queued].some(isRefused)) {
    return el("button.small.bad", { onclick: offerToDiscard }, icon("alert"), `${drawings} not saved`);
  }
  if (state.unsaved || state.waiting) return el("span.muted", {}, "Saving…");
  return state.project.examples.length > 0 && el("span.row.muted", {}, icon("check"), "Saved");
}

export function mountOutbox() {
  const stored = Object.keys(localStorage).filter((name) => name.startsWith(prefix()));
  for (const name of stored.sort()) queued.add(JSON.parse(localStorage.getItem(name)));
  addEventListener("beforeunload", (event) => {
    if (state.waiting || [...queued].some(({ id }) => !localStorage.getItem(prefix() + id))) event.preventDefault();
  });
  watch(["project", "unsaved", "online", "waiting"], () => render($("saved"), [status()]));
  return flush();
}
