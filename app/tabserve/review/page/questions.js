// The questions that a review starts from. Those on a direction are answered where they stand.

import { el, hint, small } from "../console/dom.js";
import { columnOf, link } from "./findings.js";
import { button, card, DIRECTIONS } from "./parts.js";
import { change, overview } from "./server.js";

const { guess, ...ANSWERS } = DIRECTIONS;
const isOnDirection = ({ topic, field }) => topic === "Direction" && columnOf(field)?.direction;
const keyOf = (question) => (isOnDirection(question) ? question.field : question.text);

const listed = new Map();
addEventListener("hashchange", () => listed.clear());

/** While this view is open a direction keeps its place, or the next click would answer for another field. */
function inSteadyOrder() {
  const asked = new Map(overview.questions.map((question) => [keyOf(question), question]));
  for (const [key, question] of listed) {
    if (!isOnDirection(question) && !asked.has(key)) listed.delete(key);
  }
  for (const [key, question] of asked) {
    if (!listed.has(key)) listed.set(key, question);
  }
  return [...listed].map(([key, question]) => ({ ...question, now: asked.get(key)?.text }));
}

function answers(field) {
  const { column, direction: stated } = columnOf(field);
  const answer = ([direction, words]) =>
    button(words, () => change({ kind: "direction", field, direction }), { "aria-label": `${column}: ${words}`, "aria-pressed": direction === stated });
  return el("div", { class: "line" }, Object.entries(ANSWERS).map(answer), small(`What ${overview.answer} does as it rises.`));
}

function item(question) {
  const { topic, text, now, field } = question;
  const title = [el("b", {}, topic), !now && small(" No longer asked.")];
  return el("li", { class: now ? null : "settled" }, title, el("p", {}, now ?? text, " ", link(field)), isOnDirection(question) && answers(field));
}

export function questionsView() {
  const items = inSteadyOrder().map(item);
  const none = hint(overview.misses ? "Training has no question." : "None so far.");
  return card("Questions", items.length ? el("ul", { class: "findings" }, items) : none);
}
