// Rasterises objects into a translucent image: a tint inside each, and an edge that is dashed if it is predicted.

import { shownObjects } from "./canvas.js";
import { isLookalike } from "./drawing.js";
import { forEachPixel } from "./spans.js";
import { classOf, state } from "./store.js";

const TINT = 100; // of 255: the object stays readable under it
const PIXELS_PER_LINE = 800; // the line grows with the picture, so that it is about as thick on the screen
const LOOKALIKE_COLOUR = [255, 90, 100];
const VOID_COLOUR = [200, 200, 200];
const SELECTED_COLOUR = [255, 255, 255];

const pixel = ([red, green, blue], alpha) => ((alpha << 24) | (blue << 16) | (green << 8) | red) >>> 0;

export class Overlay {
  element = document.createElement("canvas");
  #image = null;
  #owners = null; // for each pixel, the last object that was painted on it
  #inputs = [];

  show(canvas) {
    const inputs = [canvas.drawing, canvas.predicted, state.masks, state.selection, state.thresholds];
    if (inputs.every((input, index) => input === this.#inputs[index])) return;
    this.#inputs = inputs;
    const { width, height } = canvas;
    if (this.#image?.width !== width || this.#image?.height !== height) {
      Object.assign(this.element, { width, height });
      this.#image = new ImageData(width, height);
      this.#owners = new Uint32Array(width * height);
    }
    this.#image.data.fill(0);
    this.#owners.fill(0);
    const objects = shownObjects(canvas).sort((a, b) => isLookalike(a) - isLookalike(b));
    objects.forEach((object, index) => this.#paint(object, index + 1));
    this.element.getContext("2d").putImageData(this.#image, 0, 0);
  }

  #paint(object, number) {
    const { width, height, data } = this.#image;
    const [pixels, owners, { spans }] = [new Uint32Array(data.buffer), this.#owners, object];
    for (let span = 0; span < spans.length; span += 2) owners.fill(number, spans[span], spans[span] + spans[span + 1]);
    const selected = state.selection.includes(object.id);
    const line = Math.ceil(Math.max(width, height) / PIXELS_PER_LINE);
    const [hatched, dashed] = [isLookalike(object), "score" in object && !selected];
    const colour = hatched ? LOOKALIKE_COLOUR : (classOf(object.class_id)?.colour ?? VOID_COLOUR);
    const [edge, tint] = [
      pixel(selected ? SELECTED_COLOUR : colour, 255),
      pixel(colour, state.masks === "filled" ? TINT : 0),
    ];
    forEachPixel(spans, width, (at, x, y) => {
      const onEdge =
        owners[at - Math.min(line, y) * width] !== number ||
        owners[at + Math.min(line, height - 1 - y) * width] !== number ||
        owners[at - Math.min(line, x)] !== number ||
        owners[at + Math.min(line, width - 1 - x)] !== number;
      if (onEdge) pixels[at] = dashed && (x + 2 * y) % (9 * line) < 3 * line ? tint : edge;
      else if (!hatched) pixels[at] = tint;
      else if ((x + y) % (8 * line) < line) pixels[at] = edge;
    });
  }
}
