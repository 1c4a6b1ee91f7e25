"use strict";

const PAGE_ROWS = 100;
const MOST_BARS = 90;
const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
const BIN_NAMES = new Map([
  [1, "second"], [10, "10 seconds"], [MINUTE, "minute"], [10 * MINUTE, "10 minutes"], [HOUR, "hour"],
  [6 * HOUR, "6 hours"], [DAY, "day"], [7 * DAY, "week"], [30 * DAY, "30 days"], [365 * DAY, "365 days"],
]);

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const rows = data.rows.map((cells, place) => {
  const row = { place };
  data.columns.forEach((name, column) => (row[name] = cells[column] === "" ? null : cells[column]));
  // Read as UTC, a camera's time stays as it is wherever the page is opened.
  row.time = row.captured && Date.parse(`${row.captured.replace(" ", "T")}Z`) / 1000;
  row.path = row.file ?? row.video;
  row.kind = row.class ?? row.status;
  return row;
});
const colours = new Map(data.classes.map((name, place) => [name, `rgb(${data.colours[place]})`]));
const isDated = rows.some((row) => row.captured);
const isTrouble = (row) => row.status !== "event" && row.status !== "empty";
const filters = byId("filters").elements;
const collator = new Intl.Collator(undefined, { numeric: true });
const view = { sort: null, descending: false, page: 0, rows };

const COLUMNS = [
  { title: "Picture", cell: picture },
  { title: "Class", key: "kind", cell: classCell },
  ...(isDated ? [{ title: "Captured", key: "time", style: "time", cell: (row) => row.captured }] : []),
  { title: "Duration", key: "duration_seconds", style: "number", cell: durationCell },
  { title: "Most at once", key: "individuals", style: "number", cell: (row) => row.individuals },
  { title: "Score", key: "score", style: "number", cell: (row) => row.score?.toFixed(2) },
  { title: "File", key: "path", style: "file", cell: fileCell },
];

/** Children that are strings become text, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child != null));
  return made;
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function clock(seconds) {
  const [hours, minutes, rest] = [seconds / HOUR, (seconds % HOUR) / MINUTE, seconds % MINUTE].map(Math.floor);
  const pad = (number) => String(number).padStart(2, "0");
  return hours ? `${hours}:${pad(minutes)}:${pad(rest)}` : `${minutes}:${pad(rest)}`;
}

function swatch(name) {
  return element("span", { className: "swatch", style: `background: ${colours.get(name)}` });
}

function picture(row) {
  const encoded = byId(`t${row.place}`)?.textContent;
  if (!encoded) return null;
  const src = `data:image/webp;base64,${encoded}`;
  const onclick = () => {
    byId("viewer").querySelector("img").src = src;
    byId("viewer").showModal();
  };
  return element("button", { type: "button", onclick }, element("img", { src, alt: `Enlarge: ${row.kind}` }));
}

function classCell(row) {
  if (row.class) return [swatch(row.class), row.class];
  return element("span", { className: isTrouble(row) ? "trouble" : "" }, row.status);
}

function durationCell(row) {
  if (row.frames == null) return null;
  const seconds = row.duration_seconds;
  const length = seconds == null ? null : seconds < MINUTE ? `${+seconds.toFixed(1)} s` : clock(seconds);
  return [length, element("small", {}, counted(row.frames, "frame"))];
}

function fileCell(row) {
  const [, folder, name] = row.path.match(/^(.*[\\/])?(.*)$/s);
  const start = row.start_seconds == null || row.status !== "event" ? null : ` at ${clock(row.start_seconds)}`;
  const link = row.file ? element("a", { href: address(row), target: "_blank" }, name) : name;
  return [link, start, element("small", {}, row.note ?? folder)];
}

function address(row) {
  const parts = row.file.toWellFormed().split(row.file.startsWith("/") ? "/" : "\\").filter(Boolean);
  const path = parts.map(encodeURIComponent).join("/").replace(/^(\w)%3A/, "$1:");
  return `file:///${path}${row.start_seconds ? `#t=${row.start_seconds}` : ""}`;
}

function matching() {
  const { status, className, score, from, to, text } = Object.fromEntries(new FormData(byId("filters")));
  const wanted = text.trim().normalize().toLowerCase();
  return rows.filter((row) => {
    const day = row.captured?.slice(0, 10);
    return (
      (!status || row.status === status) &&
      (!className || row.class === className) &&
      (row.score ?? 0) >= +score &&
      (!from || day >= from) &&
      (!to || day <= to) &&
      (!wanted || row.path.normalize().toLowerCase().includes(wanted))
    );
  });
}

/** Rows without a value come last, in either direction. */
function sorted(some) {
  const { sort, descending } = view;
  if (!sort) return some;
  const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
  const known = some.filter((row) => row[sort] != null);
  known.sort((a, b) => compare(a[sort], b[sort]) * (descending ? -1 : 1));
  return known.concat(some.filter((row) => row[sort] == null));
}

function plot(title, events, binOf, bins, labelOf, ticks) {
  const stacks = Array.from({ length: bins }, () => new Map());
  for (const row of events) {
    const stack = stacks[binOf(row)];
    stack.set(row.class, (stack.get(row.class) ?? 0) + 1);
  }
  const tallest = Math.max(...stacks.map((stack) => [...stack.values()].reduce((a, b) => a + b, 0)));
  const bars = stacks.map((stack, bin) => {
    const names = data.classes.filter((name) => stack.has(name));
    const tip = [labelOf(bin), ...names.map((name) => `${name}: ${stack.get(name)}`)].join("\n");
    const style = (name) => `height: ${(100 * stack.get(name)) / tallest}%; background: ${colours.get(name)}`;
    return element("div", { title: tip }, names.map((name) => element("div", { style: style(name) })));
  });
  return element(
    "figure",
    {},
    element("figcaption", {}, element("b", {}, title), `at most ${tallest.toLocaleString("en")}`),
    element("div", { className: "bars" }, bars),
    element("div", { className: "axis" }, ticks.map((tick) => element("span", {}, tick))),
  );
}

function timePlot(events, key, suffix, format) {
  const times = events.map((row) => row[key]).sort((a, b) => a - b);
  const span = times.at(-1) - times[0];
  const width = [...BIN_NAMES.keys()].find((each) => span / each < MOST_BARS) ?? 365 * DAY;
  const first = Math.floor(times[0] / width);
  const bins = Math.max(Math.floor(times.at(-1) / width) - first + 1, 12);
  const labelOf = (bin) => format((first + bin) * width, width);
  const binOf = (row) => Math.floor(row[key] / width) - first;
  return plot(`Events per ${BIN_NAMES.get(width)}${suffix}`, events, binOf, bins, labelOf, [0, bins].map(labelOf));
}

function drawPlots() {
  const events = view.rows.filter((row) => row.class);
  const key = events.some((row) => row.time != null) ? "time" : "start_seconds";
  const timed = events.filter((row) => row[key] != null);
  const plots = [];
  if (timed.length && key === "time") {
    const date = (time, width) =>
      new Date(1000 * time).toISOString().replace("T", " ").slice(0, width >= DAY ? 10 : width >= MINUTE ? 16 : 19);
    const undated = events.length - timed.length;
    const hourOf = (row) => +row.captured.slice(11, 13);
    const ticks = ["0:00", "6:00", "12:00", "18:00", "24:00"];
    plots.push(timePlot(timed, key, undated ? ` (${undated.toLocaleString("en")} more have no date)` : "", date));
    plots.push(plot("By hour of the day", timed, hourOf, 24, (hour) => `${hour}:00`, ticks));
  } else if (timed.length) {
    plots.push(timePlot(timed, key, ", from the start of their videos", clock));
  }
  const totals = Map.groupBy(events, (row) => row.class);
  const entry = (name) => element("span", {}, swatch(name), `${name}: ${totals.get(name).length.toLocaleString("en")}`);
  const legend = element("div", { className: "legend" }, data.classes.filter((name) => totals.has(name)).map(entry));
  byId("plots").replaceChildren(...plots, legend);
}

function drawTable() {
  const start = view.page * PAGE_ROWS;
  const shown = view.rows.slice(start, start + PAGE_ROWS);
  const cells = (row) => COLUMNS.map((column) => element("td", { className: column.style ?? "" }, column.cell(row)));
  byId("rows").replaceChildren(...shown.map((row) => element("tr", {}, cells(row))));
  const range = `${start + 1} to ${start + shown.length} of ${counted(view.rows.length, "row")}`;
  byId("range").textContent = shown.length ? range : "No row matches";
  byId("previous").disabled = !view.page;
  byId("next").disabled = start + PAGE_ROWS >= view.rows.length;
}

function update() {
  Object.assign(view, { rows: sorted(matching()), page: 0 });
  drawPlots();
  drawTable();
}

function heading({ title, key, style = "" }) {
  const onclick = () => {
    Object.assign(view, { sort: key, descending: view.sort === key ? !view.descending : style === "number" });
    for (const other of byId("headings").children) other.removeAttribute("aria-sort");
    cell.setAttribute("aria-sort", view.descending ? "descending" : "ascending");
    update();
  };
  const cell = element("th", { className: style }, key ? element("button", { type: "button", onclick }, title) : title);
  return cell;
}

function turnPage(by) {
  view.page += by;
  drawTable();
  document.querySelector("table").scrollIntoView();
}

function start() {
  const statuses = [...Map.groupBy(rows, (row) => row.status)];
  const phrase = ([status, { length }]) =>
    status === "event" ? counted(length, "event") : `${length.toLocaleString("en")} ${status}`;
  statuses.sort(([a], [b]) => (b === "event") - (a === "event"));
  byId("summary").textContent = statuses.map(phrase).join(" · ");
  filters.status.append(new Option("Everything", ""), ...statuses.map((each) => new Option(phrase(each), each[0])));
  filters.className.append(new Option("All", ""), ...data.classes.map((name) => new Option(name, name)));
  for (const label of document.querySelectorAll(".dated")) label.hidden = !isDated;
  byId("headings").append(...COLUMNS.map(heading));
  byId("filters").oninput = update;
  byId("filters").onsubmit = (event) => event.preventDefault();
  byId("previous").onclick = () => turnPage(-1);
  byId("next").onclick = () => turnPage(1);
  addEventListener("DOMContentLoaded", drawTable); // by then the pictures are there
  update();
}

start();
