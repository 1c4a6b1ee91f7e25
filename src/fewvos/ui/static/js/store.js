// What the page knows. Parts change it with `update` and redraw themselves through `watch`.

export const state = {
  project: null, // the server's description of the folder: classes, videos, examples, job
  online: true,
  target: null, // where the user asked to be: { video, frame } or { example }
  sheet: null, // what is on the stage: its subject, picture and labels (see sheets.js)
  failure: null, // why the target cannot be shown
  playing: false,
  tool: "select",
  label: 1, // the class being drawn
  brush: 14, // radius on the screen, in pixels
  masks: "filled", // or "outlined", "hidden"
  waiting: 0, // clicks that the server has not answered yet
  unsaved: 0,
  timeline: null,
  checks: [],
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
export const className = (label = state.label) => state.project.classes[label - 1];
export const colourOf = (label) => `rgb(${state.project.colours[label]})`;
export const subjectOf = (example) =>
  example.video ? { video: example.video, frame: example.frame } : { example: example.name };
export const jobRunning = () => state.project?.job?.state === "running";
