// Messages and questions for the user.

import { $, el, iconButton } from "./dom.js";
import { icon } from "./icons.js";

const NOTICE_MS = 5000;
const MOST_NOTICES = 3;

function show(text, kind, symbol) {
  for (const earlier of [...$("toasts").children]) if (earlier.textContent === text) earlier.remove();
  const dismiss = iconButton("close", "Dismiss", () => toast.remove());
  const toast = el(`div.toast.${kind}`, { role: kind && "alert" }, symbol, el("span", {}, text), dismiss);
  $("toasts").append(toast);
  if ($("toasts").children.length > MOST_NOTICES) $("toasts").firstChild.remove();
  return toast;
}

/** A notice goes by itself, or when the next one comes. */
export function notify(text) {
  $("toasts").querySelector(".toast:not(.error)")?.remove();
  const toast = show(text, "", null);
  setTimeout(() => toast.remove(), NOTICE_MS);
  return toast;
}

/** An error stays until it is dismissed. */
export const complain = (text) => show(text, "error", el("span.row.bad", {}, icon("alert")));

export function confirmed(title, text, verb) {
  const dialog = $("confirm-dialog");
  $("confirm-title").textContent = title;
  $("confirm-text").textContent = text;
  $("confirm-yes").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
