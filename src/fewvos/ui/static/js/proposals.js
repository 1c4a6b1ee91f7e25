// Finding examples by a class's name, and accepting or rejecting what is found.

import { apiUrl } from "./api.js";
import { askForClass } from "./classes.js";
import { $, el, plural, renderList } from "./dom.js";
import { startJob } from "./jobs.js";
import { mutate } from "./project.js";
import { className, jobRunning, state, watch } from "./store.js";

async function find() {
  const typed = $("class-name")
    .value.split(",")
    .map((name) => name.trim());
  const names = typed.some(Boolean) ? typed.filter(Boolean) : className() ? [className()] : [];
  if (!names.length) return askForClass();
  $("class-name").value = "";
  await startJob("find", { names });
  if (state.project.proposals.length) $("proposals-dialog").showModal();
}

async function decide(names, accept) {
  const outcome = mutate("proposals/decide", { names, accept });
  $("proposals-outcome").textContent = await outcome.then(
    () => "",
    (error) => error.message,
  );
}

function tile({ name, title, classes, version }) {
  // The second click of a double click would hit the next proposal.
  const button = (selector, accept, text) =>
    el(
      selector,
      { onclick: ({ detail }) => detail > 1 || decide([name], accept), "aria-label": `${text} ${title}` },
      text,
    );
  return el(
    "li",
    {},
    el("img", { src: apiUrl("proposals/picture", { name, version }), alt: title }),
    el(
      "div.row",
      {},
      el("span.grow.clip", { title }, el("b", {}, classes.join(", ")), el("span.muted", {}, ` ${title}`)),
      button("button.small", false, "Reject"),
      button("button.small.primary", true, "Accept"),
    ),
  );
}

function show() {
  const { proposals, videos } = state.project;
  $("find").disabled = jobRunning() || !videos.length;
  $("proposals-open").hidden = !proposals.length;
  $("proposals-open").textContent = plural(proposals.length, "proposal");
  renderList($("proposals"), proposals.map(tile));
  if (!proposals.length) $("proposals-dialog").close();
}

export function mountProposals() {
  const all = () => state.project.proposals.map(({ name }) => name);
  $("find").onclick = find;
  $("proposals-open").onclick = () => $("proposals-dialog").showModal();
  $("accept-all").onclick = () => decide(all(), true);
  $("reject-all").onclick = () => decide(all(), false);
  watch(["project"], show);
}
