// Labels travel as runs in row order: [label, length, label, length, ...].

export function decode(runs, size) {
  const labels = new Uint8Array(size);
  for (let run = 0, at = 0; run < runs.length; at += runs[run + 1], run += 2) {
    if (runs[run]) labels.fill(runs[run], at, at + runs[run + 1]);
  }
  return labels;
}

export function encode(labels) {
  const runs = [];
  for (let at = 1, start = 0; at <= labels.length; at++) {
    if (at < labels.length && labels[at] === labels[start]) continue;
    runs.push(labels[start], at - start);
    start = at;
  }
  return runs;
}

export const labelsIn = (runs) => new Set(runs.filter((_, place) => place % 2 === 0));
