// Toasts for notices, warnings and errors, and the confirmation dialog.

import { $, el, iconButton } from "./dom.js";
import { icon } from "./icons.js";

const NOTICE_MS = 6000;

function show(text, kind, ...extras) {
  for (const earlier of [...$("toasts").children]) if (earlier.dataset.text === text) earlier.remove();
  const dismiss = iconButton("close", "Dismiss", () => toast.remove());
  const symbol = kind && el(kind === "error" ? "span.row.bad" : "span.row.warn", {}, icon("alert"));
  const attributes = { role: kind ? "alert" : null, "data-text": text };
  const toast = el(`div.toast.${kind}`, attributes, symbol, el("span", {}, text), extras, dismiss);
  $("toasts").append(toast);
  return toast;
}

/** A notice goes by itself, or when the next one comes. `action` is { label, run }. */
export function notify(text, action) {
  $("toasts").querySelector(".toast:not([role=alert])")?.remove();
  const onclick = () => {
    toast.remove();
    return action.run();
  };
  const toast = show(text, "", action && el("button.small", { onclick }, action.label));
  setTimeout(() => toast.remove(), NOTICE_MS);
  return toast;
}

/** A warning stays until it is dismissed, or until the next job starts. */
export function warn(text) {
  show(text, "warning").dataset.topic = "job";
}

/** An error stays until it is dismissed, by the user or by `dismissTopic`. */
export function showError({ message, topic = "" }) {
  show(message, "error").dataset.topic = topic;
}

export function dismissTopic(topic) {
  for (const toast of [...$("toasts").children]) if (toast.dataset.topic === topic) toast.remove();
}

export function askConfirmation(title, text, verb) {
  const dialog = $("confirm-dialog");
  $("confirm-title").textContent = title;
  $("confirm-text").textContent = text;
  $("confirm-yes").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "yes")));
}
