// The tool buttons, and the bars of actions on the whole frame and on the selected objects.

import { predictionOf, selectedObjects, shownObjects, shownPredictions } from "./canvas.js";
import { $, el, percent, plural, render } from "./dom.js";
import { isEmpty, isLabelled, isLookalike, isMember, membersOf } from "./drawing.js";
import { historyOf, redo, undo } from "./editor.js";
import * as objects from "./objects.js";
import { otherShape } from "./outlining.js";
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

export const startSplitting = () => state.selection.length && update({ tool: "split" });

function showTools() {
  for (const button of tools) button.setAttribute("aria-pressed", button.dataset.tool === state.tool);
  $("brush-size").hidden = !["brush", "erase"].includes(state.tool);
  $("brush-size").value = state.brush;
  $("masks").classList.toggle("plain", state.masks === "filled");
}

function frameState(canvas) {
  const { drawing, presence } = canvas;
  if (canvas.model_labelled) return ["good", "Accepted proposal"];
  if (!isEmpty(drawing)) {
    const drawn = drawing.absent.length || !drawing.objects.every(isLookalike) ? "Drawn" : "Look-alike marked";
    return ["good", shownPredictions(canvas).length ? `${drawn}, the rest predicted` : `${drawn} by you`];
  }
  if (!Object.keys(presence).length) return ["muted", "No masks yet"];
  return currentVideo()?.results?.stale ? ["warn", "Predicted before your changes"] : ["muted", "Predicted"];
}

function describe(canvas, selected) {
  if (selected.length > 1) return plural(selected.length, "object");
  const [object] = selected;
  if (!isMember(object)) return isLookalike(object) ? "Look-alike for" : "Ignored pixels";
  const track = predictionOf(canvas, object)?.track;
  return [track && `Track ${track}`, "score" in object ? percent(object.score) : "drawn"].filter(Boolean).join(" · ");
}

function showSelection(canvas, selected) {
  const members = selected.filter(isMember);
  const option = ({ id, name }) => el("option", { value: id }, name);
  $("selected").textContent = describe(canvas, selected);
  render($("object-class"), state.project.classes.map(option));
  $("object-class").value = selected.every((each) => each.class_id === selected[0].class_id)
    ? selected[0].class_id
    : "";
  $("merge").hidden = members.length < 2;
  $("split").hidden = members.length !== 1;
  $("not-this").hidden = !members.length;
}

function showFrame() {
  const { canvas, playing, classId } = state;
  const history = canvas && historyOf(canvas.subject);
  const selected = canvas ? selectedObjects(canvas) : [];
  $("undo").disabled = !history?.undo.length;
  $("redo").disabled = !history?.redo.length;
  $("frame-actions").hidden = !canvas || playing || !className() || selected.length > 0;
  $("object-actions").hidden = !selected.length;
  if (selected.length) showSelection(canvas, selected);
  else if (state.tool === "split") update({ tool: "pick" });
  if (!canvas || selected.length) return render($("frame-state"), []);
  const [tone, text] = frameState(canvas);
  render($("frame-state"), [el(`i.dot.${tone}`), text, state.masks === "hidden" && " · masks hidden"]);
  $("next-object").hidden = !canvas.prompt;
  $("shape").hidden = !(canvas.prompt?.candidates > 1);
  $("accept").hidden =
    canvas.prompt || Object.keys(canvas.presence).every((id) => isLabelled(canvas.drawing, Number(id)));
  $("nothing").firstChild.data = membersOf(shownObjects(canvas), classId).length ? "Clear " : "Not in frame ";
  $("nothing").title = `Say that there is no “${className()}” in this picture`;
}

export function mountToolbar() {
  for (const button of tools) button.onclick = () => update({ tool: button.dataset.tool });
  $("brush-size").oninput = (event) => update({ brush: Number(event.target.value) });
  $("object-class").onchange = (event) => objects.reclassifySelected(Number(event.target.value));
  const actions = {
    undo,
    redo,
    masks: cycleMasks,
    shape: otherShape,
    split: startSplitting,
    accept: objects.accept,
    nothing: objects.markAbsent,
    merge: objects.mergeSelected,
    delete: objects.deleteSelected,
    "next-object": objects.deselect,
    "not-this": objects.rejectSelected,
  };
  for (const [id, action] of Object.entries(actions)) $(id).onclick = action;
  watch(["tool", "brush", "masks"], showTools);
  watch(["canvas", "project", "playing", "classId", "masks", "selection", "thresholds"], showFrame);
}
