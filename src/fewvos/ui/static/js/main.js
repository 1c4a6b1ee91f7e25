// Starts the page.

import { mountAccuracy } from "./accuracy.js";
import { mountBin } from "./bin.js";
import { mountClasses } from "./classes.js";
import { $ } from "./dom.js";
import { mountExamples } from "./examples.js";
import { mountExports } from "./exports.js";
import { mountGuide } from "./guide.js";
import { icon } from "./icons.js";
import { mountJobs } from "./jobs.js";
import { mountNavigation } from "./navigation.js";
import { mountOutbox } from "./outbox.js";
import { mountPointer } from "./pointer.js";
import { refresh } from "./project.js";
import { mountProposals } from "./proposals.js";
import { mountShortcuts } from "./shortcuts.js";
import { mountStage } from "./stage.js";
import { state, update, watch } from "./store.js";
import { mountSuggestions } from "./suggestions.js";
import { mountTimeline } from "./timeline.js";
import { showError } from "./toasts.js";
import { mountToolbar } from "./toolbar.js";
import { mountUploads } from "./uploads.js";
import { mountVideos } from "./videos.js";

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  showError(event.reason);
});
for (const button of document.querySelectorAll("[data-icon]")) button.prepend(icon(button.dataset.icon));
for (const button of document.querySelectorAll("[data-close]")) button.onclick = () => button.closest("dialog").close();

await new Promise((resolve) => {
  watch(["project"], resolve);
  refresh();
});
document.title = `${state.project.name} · fewvos`;
$("folder").textContent = state.project.name;
await mountOutbox();
const viewer = [mountStage, mountPointer, mountToolbar, mountTimeline];
const panels = [mountClasses, mountVideos, mountExamples, mountUploads, mountAccuracy, mountSuggestions];
const dialogs = [mountBin, mountProposals, mountExports, mountShortcuts];
for (const mount of [...viewer, ...panels, ...dialogs, mountJobs, mountGuide, mountNavigation]) mount();
update({ ...state });
