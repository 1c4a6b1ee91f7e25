// Keeps the page's copy of the folder's state fresh.

import { get, post, Unreachable } from "./api.js";
import { complain } from "./notices.js";
import { jobRunning, state, update } from "./store.js";

const BUSY_POLL_MS = 400;
const IDLE_POLL_MS = 2000;
const REST = 8; // times as long as the answer took: a large folder must not keep the server from the clicks
const LONGEST_REST_MS = 5000;
let asked = 0;
let answered = 0;
let timer;
let complained = false;

export async function refresh() {
  const turn = ++asked;
  const began = performance.now();
  try {
    const project = await get("project");
    if (turn < answered) return;
    answered = turn;
    complained = false;
    if (state.project && project.key !== state.project.key) return location.replace(location.pathname);
    if (!state.online || JSON.stringify(project) !== JSON.stringify(state.project)) update({ project, online: true });
  } catch (error) {
    if (!complained) complain(error);
    complained = true;
    update({ online: !(error instanceof Unreachable) });
  } finally {
    const rest = Math.min(LONGEST_REST_MS, REST * (performance.now() - began));
    clearTimeout(timer);
    timer = setTimeout(refresh, Math.max(rest, jobRunning() || state.project?.opening ? BUSY_POLL_MS : IDLE_POLL_MS));
  }
}

/** Ask the server for a change, and show its outcome. */
export async function command(path, json) {
  const answer = await post(path, json);
  await refresh();
  return answer;
}
