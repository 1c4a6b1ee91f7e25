// Requests to the server. A failure is an Error whose message can be shown as it is, until the same request succeeds.

import { resolve } from "./notices.js";

export class Unreachable extends Error {
  topic = "server";
}

export function address(path, query = {}) {
  return `api/${path}?${new URLSearchParams(query)}`;
}

export async function request(method, path, { query, json, body } = {}) {
  const content = json ? { body: JSON.stringify(json), headers: { "Content-Type": "application/json" } } : { body };
  let response;
  try {
    response = await fetch(address(path, query), { method, ...content });
  } catch {
    throw new Unreachable("The server does not answer. Start “fewvos ui” again; this page then carries on.");
  }
  resolve("server");
  if (response.ok) {
    resolve(path);
    return response;
  }
  const answer = await response.json().catch(() => ({}));
  throw Object.assign(new Error(answer.message ?? `The server answered ${response.status}.`), { topic: path });
}

export const get = async (path, query) => (await request("GET", path, { query })).json();
export const post = async (path, json = {}) => (await request("POST", path, { json })).json();
