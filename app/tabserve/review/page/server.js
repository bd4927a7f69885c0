// The review lives in the server. This holds its last overview, and sends it changes one at a time.

import { byId, show } from "../console/dom.js";

const POLL_MILLISECONDS = 400;
const GONE = "The review has ended, or cannot be reached. Start it again with 'tabserve review'.";

export const events = new EventTarget();
export let overview = null;
let waiting = 0;
let queue = Promise.resolve();
let poll = 0;
let drawn = null;

export async function ask(path, query = {}, body = null) {
  const posting = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, posting ?? {}).catch(() => {
    throw new Error(GONE);
  });
  const answer = await response.json().catch(() => ({ detail: "That failed. The terminal has the cause." }));
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

export const complain = (error) => show("notice", error.message);

async function take(fresh) {
  if (fresh.revision < overview?.revision) return; // a poll that a change overtook
  const isChanged = fresh.revision !== overview?.revision;
  overview = fresh;
  clearTimeout(poll);
  if (fresh.is_busy) poll = setTimeout(() => refresh().catch(complain), POLL_MILLISECONDS);
  const drawing = [];
  events.dispatchEvent(new CustomEvent("overview", { detail: { isChanged, drawing } }));
  if (isChanged) drawn = Promise.all(drawing);
  await drawn; // a poll may have brought this revision first, and until it is drawn the page shows the old cells
}

export const refresh = async () => take(await ask("overview"));

async function send(path, body) {
  try {
    await take(await ask(path, {}, { revision: overview.revision, ...body }));
    return null;
  } catch (error) {
    await refresh().catch(() => {});
    return error;
  }
}

function showWaiting(more) {
  waiting += more;
  document.body.setAttribute("aria-busy", waiting > 0);
  byId("status").textContent = waiting ? `Refitting…${waiting > 1 ? ` ${waiting - 1} more to come` : ""}` : "";
}

/** Resolves to the error, if it was refused. What is asked during a refit waits its turn. */
export async function act(path, body = {}) {
  // Such a change means the cells that the page shows, and the refit may give others.
  if (waiting && body.change && !body.change.field) return new Error("The tables are being refitted. Do that again once they show.");
  if (!waiting) show("notice");
  showWaiting(1);
  queue = queue.then(() => send(path, body));
  const error = await queue;
  showWaiting(-1);
  return error;
}

export async function attempt(path, body) {
  const error = await act(path, body);
  if (error) complain(error);
  return error;
}

export const change = (asked) => attempt("change", { change: asked });
