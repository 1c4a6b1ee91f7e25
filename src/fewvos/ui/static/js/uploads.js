// Adding videos, photographs and whole folders, by a button or by dropping them.

import { request } from "./api.js";
import { $, plural } from "./dom.js";
import { go } from "./navigation.js";
import { refresh } from "./project.js";
import { state } from "./store.js";
import { notify, showError } from "./toasts.js";

/** Each upload is { kind: "videos" | "photos", name, file }. */
async function add(uploads) {
  let [last, skipped] = [null, 0];
  for (const [index, { kind, name, file }] of uploads.entries()) {
    const notice = notify(`Copying ${name}${uploads.length > 1 ? ` (${index + 1} of ${uploads.length})` : ""}…`);
    try {
      const query = { name, last: index === uploads.length - 1 };
      const answer = await (await request("POST", `${kind}/add`, { query, body: file })).json();
      if (answer.skipped) skipped++;
      else last = answer;
    } catch ({ message, topic }) {
      showError({ message, topic: topic === "server" ? topic : "" }); // the next file's success does not mend this one
    }
    notice.remove();
  }
  await refresh();
  if (skipped) notify(`Left out ${plural(skipped, "file")}: neither video nor picture.`);
  if (last?.example || state.project.videos.some(({ name }) => name === last?.video)) go(last);
}

const promisify = (object, method) => new Promise((done, failed) => object[method](done, failed));

/** A folder is copied with its layout, so its pictures are footage: frames, or a camera's photographs. */
async function filesIn(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [{ kind: "videos", name: entry.fullPath.slice(1), file: await promisify(entry, "file") }];
  const [reader, children] = [entry.createReader(), []];
  for (let batch; (batch = await promisify(reader, "readEntries")).length;) children.push(...batch);
  return (await Promise.all(children.map(filesIn))).flat();
}

async function drop({ items }) {
  const dropped = [...items]
    .filter(({ kind }) => kind === "file")
    .map((item) => {
      const entry = item.webkitGetAsEntry();
      if (entry?.isDirectory) return filesIn(entry);
      const file = item.getAsFile();
      return { kind: file.type.startsWith("image/") ? "photos" : "videos", name: file.name, file };
    });
  await add((await Promise.all(dropped)).flat());
}

function mountFileChooser(button, input, kind) {
  button.onclick = () => input.click();
  input.onchange = () =>
    add([...input.files].map((file) => ({ kind, name: file.name, file }))).finally(() => (input.value = ""));
}

export function mountUploads() {
  mountFileChooser($("add-video"), $("video-files"), "videos");
  mountFileChooser($("add-photo"), $("photo-files"), "photos");
  document.ondragstart = () => false; // a thumbnail is not a photograph to add
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type === "drop") drop(event.dataTransfer);
    });
  }
}
