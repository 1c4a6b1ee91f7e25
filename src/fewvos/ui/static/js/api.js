// Requests to the server. A failure throws an Error with a message for the user, and a `topic` under which its toast
// is dismissed once the same request succeeds.

import { dismissTopic } from "./toasts.js";

export class ServerUnreachableError extends Error {
  topic = "server";
}

export function apiUrl(path, query = {}) {
  return `api/${path}?${new URLSearchParams(query)}`;
}

export async function request(method, path, { query, json, body } = {}) {
  const content = json ? { body: JSON.stringify(json), headers: { "Content-Type": "application/json" } } : { body };
  let response;
  try {
    response = await fetch(apiUrl(path, query), { method, ...content });
  } catch {
    throw new ServerUnreachableError("The server does not answer. Start “fewvos ui” again to carry on here.");
  }
  dismissTopic("server");
  if (response.ok) {
    dismissTopic(path);
    return response;
  }
  const answer = await response.json().catch(() => ({}));
  throw Object.assign(new Error(answer.message ?? `The server answered ${response.status}.`), { topic: path });
}

export const get = async (path, query) => (await request("GET", path, { query })).json();
export const post = async (path, json = {}) => (await request("POST", path, { json })).json();
