// Building the page. Strings only ever become text nodes, so a name can never become markup.

import { icon } from "./icons.js";

export const $ = (id) => document.getElementById(id);

/** el("button.small", { onclick, title }, "Text", child). Empty children and attributes are left out. */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name === "colour") element.style.setProperty("--colour", value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export function iconButton(name, label, onclick, extra = "") {
  return el(`button.plain.small.square.${extra}`, { title: label, "aria-label": label, onclick }, icon(name));
}

export const emptyNote = (title, text) => el("li.empty", {}, el("b", {}, title), text);

const shown = new WeakMap();

/** Fill a container, keeping the children that did not change: they may be hovered, focused or half clicked. */
export function fill(container, children) {
  const wanted = children.filter(Boolean).map((child) => (child instanceof Node ? child : new Text(child)));
  const before = shown.get(container) ?? [];
  const now = wanted.map((node, place) => {
    const looks = node.outerHTML ?? node.data;
    return before[place]?.looks === looks && before[place].node.parentNode ? before[place] : { looks, node };
  });
  const kept = new Set(now.map(({ node }) => node));
  for (const node of [...container.childNodes]) if (!kept.has(node)) node.remove();
  now.forEach(({ node }, place) => node.parentNode || container.insertBefore(node, container.childNodes[place] ?? null));
  shown.set(container, now);
}

export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  return `${Math.floor(rounded / 60)}:${(rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0")}`;
}

/** Size a canvas to its box on this screen, and return a cleared context that measures in CSS pixels. */
export function freshContext(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
