// Run-length masks and their set operations. A mask is [start, length, start, length, ...], in row-major order.

/** The pixels for which `keep(inA, inB)` holds, in one sweep over the edges of both. */
function combine(a, b, keep) {
  const edge = (spans, at) => (at >= spans.length ? Infinity : at % 2 ? spans[at - 1] + spans[at] : spans[at]);
  const result = [];
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    const at = Math.min(edge(a, i), edge(b, j));
    while (edge(a, i) === at) i++;
    while (edge(b, j) === at) j++;
    const open = result.length % 2 === 1;
    if (keep(i % 2 === 1, j % 2 === 1) !== open) result.push(open ? at - result.at(-1) : at);
  }
  return result;
}

export const union = (a, b) => combine(a, b, (inA, inB) => inA || inB);
export const subtract = (a, b) => combine(a, b, (inA, inB) => inA && !inB);
export const area = (spans) => spans.reduce((sum, value, index) => sum + (index % 2) * value, 0);
export const overlap = (a, b) => area(combine(a, b, (inA, inB) => inA && inB));

/** Whether `a` covers at least half of `b`: then the two are taken for outlines of one object. */
export const covers = (a, b) => b.length > 0 && 2 * overlap(a, b) >= area(b);

export const contains = (spans, { x, y }, width) => overlap(spans, [Math.floor(y) * width + Math.floor(x), 1]) > 0;

export function forEachPixel(spans, width, visit) {
  for (let span = 0; span < spans.length; span += 2) {
    for (let at = spans[span], end = at + spans[span + 1]; at < end; at++)
      visit(at, at % width, Math.floor(at / width));
  }
}

function append(spans, at) {
  if (spans.at(-2) + spans.at(-1) === at) spans[spans.length - 1]++;
  else spans.push(at, 1);
}

/** The two parts on either side of the straight line through `from` and `to`. */
export function splitAlong(spans, from, to, width) {
  const sides = [[], []];
  forEachPixel(spans, width, (at, x, y) => {
    const side = (to.x - from.x) * (y + 0.5 - from.y) > (to.y - from.y) * (x + 0.5 - from.x);
    append(sides[Number(side)], at);
  });
  return sides;
}

/** The pixels within `radius` of a path of points. */
export function alongPath(path, radius, { width, height }) {
  const within = (low, high, size) => [Math.max(0, Math.floor(low - radius)), Math.min(size, Math.ceil(high + radius))];
  return path.reduce((painted, to, index) => {
    const from = path[index - 1] ?? to;
    const [left, right] = within(Math.min(from.x, to.x), Math.max(from.x, to.x), width);
    const [top, bottom] = within(Math.min(from.y, to.y), Math.max(from.y, to.y), height);
    const [dx, dy] = [to.x - from.x, to.y - from.y];
    const segment = [];
    for (let y = top; y < bottom; y++) {
      for (let x = left; x < right; x++) {
        const [px, py] = [x + 0.5 - from.x, y + 0.5 - from.y];
        const along = Math.max(0, Math.min(1, (px * dx + py * dy) / (dx * dx + dy * dy || 1)));
        if ((px - along * dx) ** 2 + (py - along * dy) ** 2 <= radius ** 2) append(segment, y * width + x);
      }
    }
    return union(painted, segment);
  }, []);
}

/** A point inside the mask, for its caption: the middle of the longest span among the middle third of its pixels. */
export function innerPoint(spans, width) {
  const third = area(spans) / 3;
  let span = -1;
  for (let each = 0, passed = 0; passed < 2 * third; each += 2) {
    passed += spans[each + 1];
    if (passed >= third && (span < 0 || spans[each + 1] > spans[span + 1])) span = each;
  }
  const at = spans[span] + Math.floor(spans[span + 1] / 2);
  return { x: (at % width) + 0.5, y: Math.floor(at / width) + 0.5 };
}
