// The page's state, as an observable store: `update` changes it, and `watch` subscribes to some of its keys.

export const state = {
  project: null, // the server's description of the folder: classes, videos, examples, job
  online: true,
  target: null, // where the user asked to be: { video, frame } or { example }
  canvas: null, // what is on the stage: its subject, picture and objects (see canvas.js)
  failure: null, // why the target cannot be shown
  playing: false,
  tool: "outline",
  classId: null, // the class being drawn
  selection: [], // the ids of the selected objects
  thresholds: {}, // by class, while a slider is ahead of the results
  keyboardCursor: false, // whether the keyboard's cursor is on the stage
  brush: 14, // radius on the screen, in pixels
  masks: "filled", // or "outlined", "hidden"
  waiting: 0, // clicks that the server has not answered yet
  unsaved: 0,
  timeline: null,
  suggestions: [],
};

const watchers = [];

export function watch(keys, redraw) {
  watchers.push({ keys, redraw });
}

export function update(changes) {
  Object.assign(state, changes);
  if (!state.project) return;
  for (const { keys, redraw } of watchers) if (keys.some((key) => key in changes)) redraw();
}

export const keyOf = (subject) => JSON.stringify([subject?.video, subject?.frame, subject?.example]);
export const videoNamed = (name) => state.project.videos.find((video) => video.name === name);
export const currentVideo = () => videoNamed(state.target?.video);
export const classOf = (id) => state.project.classes.find((each) => each.id === id);
export const className = (id = state.classId) => classOf(id)?.name;
export const colourOf = (id) => `rgb(${classOf(id)?.colour})`;
export const subjectOf = (example) =>
  example.video ? { video: example.video, frame: example.frame } : { example: example.name };
export const jobRunning = () => state.project?.job?.state === "running";
