// Labels as a see-through picture: a tint inside each mask and a solid line along its edge.

import { onlyLookalikes } from "./editor.js";
import { decode } from "./rle.js";
import { VOID } from "./sheets.js";
import { state } from "./store.js";

const TINT = 100; // of 255: the object stays readable under it
const PIXELS_PER_LINE = 800; // the line grows with the picture, so that it is about as thick on the screen
const LOOKALIKE = [255, 90, 100];
const UNJUDGED = [200, 200, 200];

const pixel = ([red, green, blue], alpha) => ((alpha << 24) | (blue << 16) | (green << 8) | red) >>> 0;

export class Overlay {
  canvas = document.createElement("canvas");
  #image = null;
  #runs = null;
  #style = null;

  show(sheet) {
    if (sheet.runs === this.#runs && state.masks === this.#style) return;
    const { width, height } = sheet;
    if (this.#image?.width !== width || this.#image?.height !== height) {
      Object.assign(this.canvas, { width, height });
      this.#image = new ImageData(width, height);
    }
    [this.#runs, this.#style] = [sheet.runs, state.masks];
    this.labels = decode(sheet.runs, width * height);
    this.lookalikes = onlyLookalikes(sheet);
    this.repaint({ left: 0, top: 0, right: width, bottom: height });
  }

  /** Forget a brush's preview: the next `show` draws the sheet's own labels. */
  invalidate() {
    this.#runs = null;
  }

  repaint(area) {
    const { labels, lookalikes } = this;
    const { width, height } = this.#image;
    const pixels = new Uint32Array(this.#image.data.buffer);
    const line = Math.ceil(Math.max(width, height) / PIXELS_PER_LINE);
    const colours = Array.from({ length: VOID + 1 }, (_, label) =>
      label ? (state.project.colours[label] ?? UNJUDGED) : LOOKALIKE,
    );
    const edges = Uint32Array.from(colours, (colour) => pixel(colour, 255));
    const tints = Uint32Array.from(colours, (colour) => pixel(colour, state.masks === "filled" ? TINT : 0));
    const clear = lookalikes ? VOID : 0;
    const [left, right] = [Math.max(0, area.left - line), Math.min(width, area.right + line)];
    const [top, bottom] = [Math.max(0, area.top - line), Math.min(height, area.bottom + line)];
    for (let y = top; y < bottom; y++) {
      const [up, down] = [Math.min(line, y) * width, Math.min(line, height - 1 - y) * width];
      pixels.fill(0, y * width + left, y * width + right);
      for (let x = left, at = y * width + left; x < right; x++, at++) {
        const label = labels[at];
        if (label === clear) continue;
        const edge =
          labels[at - up] !== label ||
          labels[at + down] !== label ||
          labels[at - Math.min(line, x)] !== label ||
          labels[at + Math.min(line, width - 1 - x)] !== label;
        const hatched = label === 0 && (x + y) % (8 * line) < line;
        pixels[at] = edge || hatched ? edges[label] : tints[label];
      }
    }
    this.canvas.getContext("2d").putImageData(this.#image, 0, 0, left, top, right - left, bottom - top);
  }
}
