// DOM helpers: element creation, in-place diffing and text formats. Strings become text nodes, never markup.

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

/** The second click of a double click is ignored: by then the next row lies under the pointer. */
export const removeButton = (name, remove) =>
  iconButton("trash", `Remove ${name}`, ({ detail }) => detail > 1 || remove(), "remove");

export const emptyNote = (title, text) => el("li.empty", {}, el("b", {}, title), text);

const HANDLERS = ["onclick", "onblur", "onkeydown", "oninput", "onchange"];

/** Make a container's children like these, keeping the elements that are there: they may be focused or half clicked. */
export function render(container, children) {
  const wanted = children.filter(Boolean).map((child) => (child instanceof Node ? child : new Text(child)));
  const present = [...container.childNodes];
  for (const node of present.slice(wanted.length)) node.remove();
  wanted.forEach((node, index) => (present[index] ? morph(present[index], node) : container.append(node)));
}

function morph(node, wanted) {
  if (node.nodeName !== wanted.nodeName) return node.replaceWith(wanted);
  if (node instanceof Text) return node.data === wanted.data || (node.data = wanted.data);
  for (const name of node.getAttributeNames()) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) === value) continue;
    if (name === "style")
      node.style.cssText = value; // the page's security policy forbids the attribute
    else node.setAttribute(name, value);
  }
  if (node.type === "range") node.value = wanted.getAttribute("value");
  for (const handler of HANDLERS) node[handler] = wanted[handler];
  render(node, [...wanted.childNodes]);
}

/** Render a list with a roving tabindex: only one row has tab stops, and the up and down keys move between rows. */
export function renderList(list, rows) {
  const controls = (row) => [...row.querySelectorAll("button, input")];
  const usable = () => [...list.children].filter((row) => controls(row).length);
  const enter = (current) => {
    for (const row of usable()) for (const control of controls(row)) control.tabIndex = row === current ? 0 : -1;
  };
  render(list, rows);
  const having = (selector) => usable().find((row) => row.querySelector(selector));
  enter(having(":focus") ?? having("[aria-current=true]") ?? usable()[0]);
  list.onkeydown = (event) => {
    const direction = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!direction || !event.target.matches("button")) return;
    event.preventDefault();
    event.stopPropagation();
    const next = usable()[usable().indexOf(having(":focus")) + direction];
    if (next) enter(next);
    if (next) controls(next)[0].focus();
  };
}

export const percent = (fraction) => `${Math.round(100 * fraction)}%`;
export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  return `${Math.floor(rounded / 60)}:${(rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0")}`;
}

/** Size a canvas to its box on this screen, and return a cleared context that measures in CSS pixels. */
export function clearedContext(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
