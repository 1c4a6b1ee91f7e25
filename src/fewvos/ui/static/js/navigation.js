// Moving between frames and videos, and playing. A picture and its masks are always shown together.

import { post } from "./api.js";
import { fetchCanvas, fetchLabels } from "./canvas.js";
import { currentVideo, keyOf, state, subjectOf, update, videoNamed, watch } from "./store.js";

const SETTLE_MS = 200; // a frame that stays this long is likely to be clicked, so SAM starts on it
const FETCH_AHEAD = 3; // two requests each: all that a browser sends to one host at once
const SLIDESHOW_RATE = 10; // frames a second, for a time lapse and for pictures that have no times
const lastFrames = new Map();
let loading = false;
let settleTimer;
let playback = null;
let speed = 1;

export function go(target) {
  pause();
  update({ target });
  loadTarget();
}

export const openVideo = (name) => go({ video: name, frame: lastFrames.get(name) ?? 0 });

export function seek(frame) {
  const video = currentVideo();
  if (video?.frames) go({ video: video.name, frame: Math.max(0, Math.min(video.frames - 1, Math.round(frame))) });
}

export const step = (frames) => seek(state.target?.frame + frames);

/** Clears the selection, which belongs to one picture, and records when the frame appeared. */
function showCanvas(canvas, changes) {
  canvas.shownAt = performance.now();
  update({ canvas, failure: null, selection: [], ...changes });
}

/** One request at a time, always for the newest target, so that scrubbing never builds a queue. */
async function loadTarget(again = false) {
  if (loading) return;
  loading = true;
  clearTimeout(settleTimer);
  while (state.target && !playback && (again || keyOf(state.target) !== keyOf(state.canvas?.subject))) {
    const { target } = state;
    again = false;
    try {
      showCanvas(await fetchCanvas(target));
    } catch (error) {
      update({ canvas: null, failure: error.message });
      if (target === state.target) break;
    }
  }
  loading = false;
  settleTimer = setTimeout(onFrameSettled, SETTLE_MS);
}

function onFrameSettled() {
  if (!state.canvas || playback) return;
  const { subject } = state.canvas;
  lastFrames.set(subject.video, subject.frame);
  history.replaceState(null, "", `#${new URLSearchParams(subject)}`);
  post("prepare", subject).catch(() => {}); // a click meets the same error, and reports it
}

export function setSpeed(factor) {
  speed = factor;
  if (playback) play();
}

export const togglePlay = () => (playback ? pause() : play());

export function pause() {
  if (!playback) return;
  playback = null;
  update({ playing: false });
  loadTarget();
}

async function play() {
  const video = currentVideo();
  if (!video?.frames) return;
  const current = (playback = {});
  const stride = Math.max(1, speed);
  const interval = (1000 * stride) / ((video.rate >= 1 ? video.rate : SLIDESHOW_RATE) * speed);
  const ahead = [];
  let next = state.target.frame + stride < video.frames ? state.target.frame + stride : 0;
  let due = performance.now();
  update({ playing: true });
  while (playback === current) {
    for (; ahead.length < FETCH_AHEAD && next < video.frames; next += stride) {
      ahead.push(fetchCanvas({ video: video.name, frame: next }).catch((error) => error));
    }
    const canvas = await ahead.shift();
    await new Promise((resolve) => setTimeout(resolve, due - performance.now()));
    if (playback !== current) return;
    if (!canvas || canvas instanceof Error) {
      pause();
      if (canvas) throw canvas;
      return;
    }
    showCanvas(canvas, { target: canvas.subject });
    due = Math.max(due + interval, performance.now() - interval); // when late, slow down rather than skip frames
  }
}

/** Show masks that a run, or another tab, has just made for the frame on the stage. */
async function refreshLabels() {
  const { canvas } = state;
  if (!canvas || playback || state.waiting || state.unsaved) return;
  const { drawing } = canvas;
  const fresh = await fetchLabels(canvas.subject).catch(() => null);
  if (!fresh || state.canvas !== canvas || canvas.drawing !== drawing || state.waiting) return;
  if (fingerprint(fresh.drawing) === fingerprint(drawing)) fresh.drawing = drawing;
  else Object.assign(canvas, { prompt: null, origin: fresh.drawing });
  if (JSON.stringify(fresh.predicted) === JSON.stringify(canvas.predicted)) fresh.predicted = canvas.predicted;
  update({ canvas: Object.assign(canvas, fresh) });
}

const fingerprint = ({ objects, absent }) =>
  String([
    absent.toSorted(),
    objects.map(({ id, class_id, kind, spans }) => `${id} ${class_id} ${kind} ${spans}`).sort(),
  ]);

const exists = (subject) =>
  subject?.video ? videoNamed(subject.video) : state.project.examples.some(({ name }) => name === subject?.example);

function followProject() {
  if (exists(state.target)) return state.failure ? loadTarget(true) : refreshLabels();
  const { videos, examples } = state.project;
  const video = videos.find(({ error }) => !error) ?? videos[0];
  if (video) openVideo(video.name);
  else if (examples.length) go(subjectOf(examples[0]));
  else update({ target: null, canvas: null, failure: null });
}

export function mountNavigation() {
  const { video, frame, example } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const remembered = video ? { video, frame: Number(frame) || 0 } : { example };
  if (exists(remembered)) go(remembered);
  watch(["project"], followProject);
  watch(["unsaved"], refreshLabels);
}
