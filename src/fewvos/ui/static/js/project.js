// Keeps the page's copy of the folder's state fresh.

import { get, post } from "./api.js";
import { complain } from "./notices.js";
import { jobRunning, state, update } from "./store.js";

const BUSY_POLL_MS = 400;
const IDLE_POLL_MS = 2000;
let asked = 0;
let answered = 0;
let timer;

export async function refresh() {
  const turn = ++asked;
  try {
    const project = await get("project");
    if (turn < answered) return;
    answered = turn;
    if (state.project && project.key !== state.project.key) return location.replace(location.pathname);
    if (!state.online || JSON.stringify(project) !== JSON.stringify(state.project)) update({ project, online: true });
  } catch (error) {
    if (state.online) complain(error.message).classList.add("offline");
    update({ online: false });
  } finally {
    if (state.online) for (const toast of document.querySelectorAll(".toast.offline")) toast.remove();
    clearTimeout(timer);
    timer = setTimeout(refresh, jobRunning() || state.project?.opening ? BUSY_POLL_MS : IDLE_POLL_MS);
  }
}

/** Ask the server for a change, and show its outcome. */
export async function command(path, json) {
  const answer = await post(path, json);
  await refresh();
  return answer;
}
