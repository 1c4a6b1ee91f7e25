// Starts the page.

import { mountChecks } from "./checks.js";
import { mountClasses } from "./classes.js";
import { $ } from "./dom.js";
import { mountExporting } from "./exporting.js";
import { mountGuide } from "./guide.js";
import { icon } from "./icons.js";
import { mountLibrary } from "./library.js";
import { mountNavigation } from "./navigation.js";
import { complain } from "./notices.js";
import { mountOutbox } from "./outbox.js";
import { mountPointer } from "./pointer.js";
import { refresh } from "./project.js";
import { mountRunning } from "./running.js";
import { mountShortcuts } from "./shortcuts.js";
import { mountStage } from "./stage.js";
import { state, update, watch } from "./store.js";
import { mountTimeline } from "./timeline.js";
import { mountToolbar } from "./toolbar.js";

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  complain(event.reason.message);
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
const parts = [mountStage, mountPointer, mountToolbar, mountTimeline, mountClasses, mountLibrary, mountChecks];
for (const mount of [...parts, mountRunning, mountExporting, mountGuide, mountShortcuts, mountNavigation]) mount();
update({ ...state });
