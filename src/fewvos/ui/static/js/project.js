// Polls the server for the project's state.

import { get, post, ServerUnreachableError } from "./api.js";
import { jobRunning, state, update } from "./store.js";
import { showError } from "./toasts.js";

const BUSY_POLL_MS = 400;
const IDLE_POLL_MS = 2000;
const POLL_BACKOFF = 8; // times the duration of the request, so that polling a large folder does not delay clicks
const MAX_POLL_MS = 5000;
let lastSent = 0;
let lastAnswered = 0;
let timer;
let errorShown = false;

export async function refresh() {
  const number = ++lastSent;
  const start = performance.now();
  try {
    const project = await get("project");
    if (number < lastAnswered) return;
    lastAnswered = number;
    errorShown = false;
    if (state.project && project.key !== state.project.key) return location.replace(location.pathname);
    if (!state.online || JSON.stringify(project) !== JSON.stringify(state.project)) update({ project, online: true });
  } catch (error) {
    if (!errorShown) showError(error);
    errorShown = true;
    update({ online: !(error instanceof ServerUnreachableError) });
  } finally {
    const backoff = Math.min(MAX_POLL_MS, POLL_BACKOFF * (performance.now() - start));
    clearTimeout(timer);
    timer = setTimeout(
      refresh,
      Math.max(backoff, jobRunning() || state.project?.opening ? BUSY_POLL_MS : IDLE_POLL_MS),
    );
  }
}

/** Post a change, then refresh the project. */
export async function mutate(path, json) {
  const answer = await post(path, json);
  await refresh();
  return answer;
}
