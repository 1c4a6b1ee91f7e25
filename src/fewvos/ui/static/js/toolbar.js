// The tools above the picture, and what can be said about the whole frame.

import { $, el, fill } from "./dom.js";
import { accept, historyOf, markAbsent, nextObject, onlyLookalikes, otherShape, redo, undo } from "./editor.js";
import { labelsIn } from "./rle.js";
import { className, currentVideo, state, update, watch } from "./store.js";

const MASK_STYLES = ["filled", "outlined", "hidden"];
const tools = [...document.querySelectorAll("[data-tool]")];

export function cycleMasks() {
  update({ masks: MASK_STYLES[(MASK_STYLES.indexOf(state.masks) + 1) % MASK_STYLES.length] });
}

export function resizeBrush(factor) {
  const { min, max } = $("brush-size");
  update({ brush: Math.max(Number(min), Math.min(Number(max), state.brush * factor)) });
}

function showTools() {
  for (const button of tools) button.setAttribute("aria-pressed", button.dataset.tool === state.tool);
  $("brush-size").hidden = !["brush", "erase"].includes(state.tool);
  $("brush-size").value = state.brush;
  $("masks").classList.toggle("plain", state.masks === "filled");
}

function frameState({ source, ...sheet }) {
  const stale = currentVideo()?.results?.stale;
  if (source === "predicted") return stale ? ["warn", "Predicted before your latest changes"] : ["muted", "Predicted"];
  if (source === "none") return ["muted", "No masks yet"];
  return ["good", onlyLookalikes(sheet) ? "Look-alike, marked by you" : "Drawn by you"];
}

function showFrame() {
  const { sheet, playing } = state;
  const history = sheet && historyOf(sheet);
  $("undo").disabled = !history?.undo.length;
  $("redo").disabled = !history?.redo.length;
  $("frame-actions").hidden = !sheet || playing || !className();
  if (!sheet) return fill($("frame-state"), []);
  const [tone, text] = frameState(sheet);
  $("frame-state").dataset.source = sheet.source;
  fill($("frame-state"), [el(`i.dot.${tone}`), text, state.masks === "hidden" && " · masks hidden"]);
  $("next-object").hidden = !sheet.object;
  $("shape").hidden = !(sheet.object?.shapes > 1);
  $("accept").hidden = sheet.source !== "predicted";
  $("nothing").firstChild.data = labelsIn(sheet.runs).has(state.label) ? "Clear " : "Not in frame ";
  $("nothing").title = `Say that there is no “${className()}” in this picture`;
}

export function mountToolbar() {
  for (const button of tools) button.onclick = () => update({ tool: button.dataset.tool });
  $("brush-size").oninput = (event) => update({ brush: Number(event.target.value) });
  const actions = {
    undo,
    redo,
    accept,
    masks: cycleMasks,
    nothing: markAbsent,
    "next-object": nextObject,
    shape: otherShape,
  };
  for (const [id, action] of Object.entries(actions)) $(id).onclick = action;
  watch(["tool", "brush", "masks"], showTools);
  watch(["sheet", "project", "playing", "label", "masks"], showFrame);
}
