// The playback controls and the timeline: each class's presence and count, and the drawn and suggested frames.

import { apiUrl, get } from "./api.js";
import { $, clearedContext, clock, render } from "./dom.js";
import { icon } from "./icons.js";
import { seek, setSpeed, step, togglePlay } from "./navigation.js";
import { colourOf, currentVideo, state, update, watch } from "./store.js";

const RULER_HEIGHT = 24;
const FILMSTRIP_HEIGHT = 34;
const STILLS = 12; // in the server's strip
const FILMSTRIP_DELAY_MS = 400; // the frame itself comes first
const LANE_HEIGHT = 22;
const GUTTER = 76; // for the classes' names
const RIGHT_MARGIN = 34; // for the highest count
const TICK_SECONDS = [0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200];
const MIN_TICK_GAP = 70;
const SNAP_DISTANCE = 6; // pixels within which a click lands on a marked frame, and a drag on a seek point
const element = $("timeline");
const styles = getComputedStyle(document.documentElement);
const theme = (name) => styles.getPropertyValue(`--${name}`);
let requested = null;
let filmstrip = { of: null };
let dragged = false;
let typing = false; // in the field of the frame's number

const laneWidth = () => element.clientWidth - GUTTER - RIGHT_MARGIN;
const xOf = (frame) => GUTTER + (laneWidth() * frame) / currentVideo().frames;
const framesOn = (list) => list.filter(({ video }) => video === state.target.video).map(({ frame }) => frame);

async function load() {
  const video = currentVideo();
  const wanted = JSON.stringify([video?.name, video?.results, state.project.classes]);
  if (wanted === requested) return;
  requested = wanted;
  const timeline = video?.results ? await get("timeline", { video: video.name }).catch(() => (requested = null)) : null;
  if (!timeline || timeline.video === state.target?.video) update({ timeline });
}

function drawRuler(context, video) {
  if (!video.rate) return;
  const pixelsPerSecond = (laneWidth() * video.rate) / video.frames;
  const gap = TICK_SECONDS.find((seconds) => seconds * pixelsPerSecond >= MIN_TICK_GAP) ?? Infinity;
  for (let seconds = 0; seconds * pixelsPerSecond < laneWidth() - 34; seconds += gap) {
    const x = Math.round(GUTTER + seconds * pixelsPerSecond);
    context.fillStyle = theme("hover");
    context.fillRect(x, 2, 1, RULER_HEIGHT - 4);
    context.fillStyle = theme("muted");
    context.fillText(clock(seconds, gap < 1 ? 1 : 0), x + 4, 7);
  }
}

function loadFilmstrip(video) {
  const current = (filmstrip = {
    of: video.version,
    seekPoints: [],
    image: Object.assign(new Image(), { onload: draw }),
  });
  const query = { video: video.name, stills: STILLS, version: video.version };
  setTimeout(async () => {
    if (filmstrip !== current) return;
    current.image.src = apiUrl("filmstrip", query);
    current.seekPoints = await get("seek-points", { video: video.name }).catch(() => []);
  }, FILMSTRIP_DELAY_MS);
}

function drawFilmstrip(context, video) {
  if (filmstrip.of !== video.version) loadFilmstrip(video);
  const [width, height] = [laneWidth() / STILLS, FILMSTRIP_HEIGHT - 3];
  context.fillStyle = theme("deep");
  context.fillRect(GUTTER, RULER_HEIGHT, laneWidth(), height);
  const { naturalWidth, naturalHeight } = filmstrip.image;
  const scale = Math.min(naturalWidth / STILLS / width, naturalHeight / height); // each still is cropped to its place
  context.globalAlpha = 0.8;
  for (let still = 0; naturalWidth && still < STILLS; still++) {
    const from = [((still + 0.5) * naturalWidth) / STILLS - (width * scale) / 2, (naturalHeight - height * scale) / 2];
    context.drawImage(
      filmstrip.image,
      ...from,
      width * scale,
      height * scale,
      GUTTER + still * width,
      RULER_HEIGHT,
      width - 1,
      height,
    );
  }
  context.globalAlpha = 1;
}

function drawLane(context, { id, name }, index) {
  const top = RULER_HEIGHT + FILMSTRIP_HEIGHT + index * LANE_HEIGHT;
  const height = LANE_HEIGHT - 3;
  context.fillStyle = theme("deep");
  context.beginPath();
  context.roundRect(GUTTER, top, laneWidth(), height, 3);
  context.fill();
  context.fillStyle = theme(id === state.classId ? "text" : "muted");
  let shown = [...name];
  while (context.measureText(shown.join("")).width > GUTTER - 8) shown = [...shown.slice(0, -2), "…"];
  context.fillText(shown.join(""), 2, top + height / 2);
  const timeline = state.timeline?.video === state.target.video && state.timeline;
  context.fillStyle = colourOf(id);
  const scale = laneWidth() / currentVideo().frames;
  timeline?.presence?.[id]?.forEach((score, bin) => {
    const left = Math.round(GUTTER + timeline.edges[bin] * scale);
    const right = Math.max(left + 1, Math.round(GUTTER + timeline.edges[bin + 1] * scale)); // a single frame must show
    const bar = Math.max(1, score * height);
    context.globalAlpha = score >= (state.thresholds[id] ?? timeline.thresholds[id]) ? 0.85 : 0.3;
    context.fillRect(left, top + height - bar, right - left, bar);
  });
  context.globalAlpha = 1;
  if (timeline?.counts?.[id]) drawCounts(context, timeline.edges, timeline.counts[id], top, height);
}

/** The number of objects as a step line. It is left out if there is never more than one, which the bars show. */
function drawCounts(context, edges, counts, top, height) {
  const maxCount = Math.max(...counts);
  if (maxCount < 2) return;
  context.beginPath();
  counts.forEach((count, bin) => {
    const y = top + height - 1 - (count / maxCount) * (height - 2);
    context.lineTo(xOf(edges[bin]), y);
    context.lineTo(xOf(edges[bin + 1]), y);
  });
  context.strokeStyle = theme("text");
  context.stroke();
  context.fillStyle = theme("muted");
  context.fillText(`≤ ${maxCount}`, GUTTER + laneWidth() + 4, top + height / 2);
}

function drawMarker(context, frame, colour, corners) {
  context.fillStyle = colour;
  context.beginPath();
  for (const [dx, dy] of corners) context.lineTo(xOf(frame + 0.5) + dx, RULER_HEIGHT - 7 + dy);
  context.fill();
}

function draw() {
  const video = currentVideo();
  const lanes = state.project.classes;
  element.style.height = `${RULER_HEIGHT + FILMSTRIP_HEIGHT + Math.max(1, lanes.length) * LANE_HEIGHT}px`;
  const context = clearedContext(element);
  if (!video?.frames) return;
  Object.assign(context, { font: `11px ${getComputedStyle(element).fontFamily}`, textBaseline: "middle" });
  drawRuler(context, video);
  drawFilmstrip(context, video);
  lanes.forEach((each, index) => drawLane(context, each, index));
  const x = Math.round(xOf(state.target.frame + 0.5));
  context.fillStyle = "#fff";
  context.fillRect(x - 1, 0, 2, element.clientHeight - 1);
  for (const frame of framesOn(state.suggestions))
    drawMarker(context, frame, theme("warn"), [
      [-5, -4],
      [5, -4],
      [0, 5],
    ]);
  for (const frame of framesOn(state.project.examples)) {
    drawMarker(context, frame, theme("good"), [
      [-5, 0],
      [0, -5],
      [5, 0],
      [0, 5],
    ]);
  }
}

function showPosition() {
  const video = currentVideo();
  document.querySelector("main").classList.toggle("still", !video?.frames);
  if (!video?.frames) return;
  const { frame } = state.target;
  $("clock").textContent = video.rate ? `${clock(frame / video.rate, 2)} / ${clock(video.frames / video.rate, 2)}` : "";
  $("subject").textContent = video.name;
  $("last-frame").textContent = `/ ${video.frames - 1}`;
  if (!typing) $("frame").value = frame;
}

/** In a long video a drag snaps to seek points, which decode fast. The exact frame is loaded on release. */
function scrub({ type, pointerId, offsetX }) {
  const frames = currentVideo()?.frames;
  if (type === "pointerdown") element.setPointerCapture(pointerId);
  if (!frames || !element.hasPointerCapture(pointerId) || (type === "pointerup" && !dragged)) return;
  dragged = type === "pointermove";
  const targets = dragged
    ? frames > laneWidth()
      ? filmstrip.seekPoints
      : []
    : framesOn([...state.project.examples, ...state.suggestions]);
  const distance = (frame) => Math.abs(xOf(frame + 0.5) - offsetX);
  const [nearest] = targets
    .filter((frame) => distance(frame) <= SNAP_DISTANCE)
    .sort((a, b) => distance(a) - distance(b));
  seek(nearest ?? Math.floor(((offsetX - GUTTER) / laneWidth()) * frames));
}

/** Any key that is not part of typing a number leaves the field, and acts as it does elsewhere. */
function mountFrameField(field) {
  field.onfocus = () => field.select();
  field.oninput = () => (typing = true);
  field.onblur = () => {
    const wanted = typing && field.value !== "" && Number(field.value);
    typing = false;
    if (wanted === false || Number.isNaN(wanted)) showPosition();
    else seek(wanted);
  };
  field.onkeydown = (event) => {
    const { key, ctrlKey, metaKey } = event;
    if (key === "Escape") typing = false;
    if (key === "Escape" || key === "Enter") event.stopPropagation();
    const editing = /^(\d|Backspace|Delete|Tab|Shift|Control|Meta)$/.test(key) || ((ctrlKey || metaKey) && key !== "z");
    if (!editing && !(typing && /^(ArrowLeft|ArrowRight|Home|End)$/.test(key))) field.blur();
  };
}

export function mountTimeline() {
  element.onpointerdown = element.onpointermove = element.onpointerup = scrub;
  $("back").onclick = () => step(-1);
  $("forward").onclick = () => step(1);
  $("play").onclick = togglePlay;
  $("speed").onchange = (event) => setSpeed(Number(event.target.value));
  mountFrameField($("frame"));
  new ResizeObserver(() => requestAnimationFrame(draw)).observe($("timeline-box"));
  watch(["target", "project"], load);
  watch(["target", "project"], showPosition);
  watch(["target", "project", "timeline", "suggestions", "classId", "thresholds"], draw);
  watch(["playing"], () => {
    render($("play"), [icon(state.playing ? "pause" : "play")]);
    $("play").setAttribute("aria-label", state.playing ? "Pause" : "Play");
  });
}
