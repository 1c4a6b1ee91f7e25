// Line icons on a 24 by 24 grid.

const PATHS = {
  alert: "M12 4 3 20h18zM12 10v4M12 17v.1",
  back: "M14 6l-6 6 6 6",
  ban: "M12 3a9 9 0 1 0 .01 0zM5.7 5.7l12.6 12.6",
  bolt: "M13 3 5 14h6l-1 7 9-11h-7z",
  brush: "M20 4 11 15l-2-2zM8 14c-3 0-2 5-5 6 4 1 8 0 7-4",
  check: "M5 13l4.5 4.5L19 7",
  close: "M6 6l12 12M18 6 6 18",
  eraser: "M9 20l-5-5L15 4l6 6-10 10zM9 10l6 6M9 20h11",
  export: "M12 15V4M8 8l4-4 4 4M5 14v6h14v-6",
  eye: "M2 12c5-9 15-9 20 0-5 9-15 9-20 0zM12 9.5a2.5 2.5 0 1 0 .01 0",
  film: "M3 5h18v14H3zM7 5v14M17 5v14M3 9.7h4M3 14.3h4M17 9.7h4M17 14.3h4",
  forward: "M10 6l6 6-6 6",
  keyboard: "M2 6h20v12H2zM6 10h.1M10 10h.1M14 10h.1M18 10h.1M8 14h8",
  pause: "M7 5h3v14H7zM14 5h3v14h-3z",
  pencil: "M4 20l1-5L16 4l4 4L9 19z",
  pick: "M6 3l12 9-6 1.5L9 20z",
  play: "M8 5l11 7-11 7z",
  plus: "M12 5v14M5 12h14",
  redo: "M15 5l5 5-5 5M20 10H9a5 5 0 0 0 0 10h3",
  search: "M10.5 4a6.5 6.5 0 1 0 .01 0zM15.5 15.5 21 21",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  undo: "M9 5l-5 5 5 5M4 10h11a5 5 0 0 1 0 10h-3",
  wand: "M10 10l11 4-5 2-2 5zM10 3v3M3 10h3M5 5l2 2M15 5l-2 2M5 15l2-2",
};
const SVG = "http://www.w3.org/2000/svg";

export function icon(name) {
  const drawing = document.createElementNS(SVG, "svg");
  drawing.setAttribute("viewBox", "0 0 24 24");
  drawing.setAttribute("class", "icon");
  drawing.setAttribute("aria-hidden", "true");
  drawing.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return drawing;
}
