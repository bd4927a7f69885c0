// The two lists that a review starts from: the questions, and what the model misses.

import { el, hint, small } from "../console/dom.js";
import { button, card, DIRECTIONS, fieldAddress, ratioCell, summaryTable } from "./parts.js";
import { change, overview } from "./server.js";

const columnOf = (name) => overview.columns.find((each) => each.name === name);
const link = (name) => columnOf(name) && el("a", { href: fieldAddress(name), "data-key": `See ${name}` }, `See ${columnOf(name).column}`);

/** A table can raise a dozen of these, so they are answered where they stand. */
function directionAnswers(field) {
  const { guess, ...answers } = DIRECTIONS;
  const answer = ([direction, words]) =>
    button(words, () => change({ kind: "direction", field, direction }), { "aria-label": `${columnOf(field).column}: ${words}` });
  return el("div", { class: "line" }, Object.entries(answers).map(answer), small(`What ${overview.answer} does as it rises.`));
}

function question({ topic, text, field }) {
  const answers = topic === "Direction" && columnOf(field) && directionAnswers(field);
  return el("li", {}, el("b", {}, topic), el("p", {}, text, " ", link(field)), answers);
}

export function questionsView() {
  const items = overview.questions.map(question);
  const none = hint(overview.misses ? "Training has no question." : "None so far.");
  return [card("Questions", items.length ? el("ul", { class: "findings" }, items) : none), missesView(3)];
}

function miss({ fields, is_clear: isClear, table }) {
  const canAdd = fields.length === 2 && fields.every((name) => overview.inputs.includes(name));
  const add = canAdd && button("Add two-way table", () => change({ kind: "pair", inputs: fields, is_used: true }), { "aria-label": `Add ${table.title}` });
  const verdict = el("span", { class: isClear ? "badge off" : "badge" }, isClear ? "clear" : "may be chance");
  const why = fields.length === 1 && small(" ", columnOf(fields[0]).why);
  const summary = el("summary", { "data-key": table.title }, table.title, " ", verdict, why);
  return el("li", {}, el("details", {}, summary, summaryTable(table, (cell) => (cell.limits ? ratioCell(cell) : cell.text)), el("div", { class: "line" }, add, fields.map(link))));
}

const isOfIgnored = ({ fields }) => fields.length === 1 && columnOf(fields[0]).why.startsWith("Ignored");

/** Ignored columns stand apart, or the leaks that were just taken out would always come first. */
export const openMisses = () => overview.misses?.filter((each) => !isOfIgnored(each));

function ignoredView(most) {
  const misses = overview.misses?.filter(isOfIgnored) ?? [];
  const about = hint("Use one only if it is known when the answer is needed. A column that records the outcome always looks clear.");
  return misses.length > 0 && card("What ignored columns would add", about, el("ul", { class: "findings" }, misses.slice(0, most).map(miss)));
}

export function missesView(most = Infinity) {
  const misses = openMisses();
  const about = hint("Actual against expected for fields and pairs that are not in the model, the worst first.");
  const list = misses && el("ul", { class: "findings" }, misses.slice(0, most).map(miss));
  const more = overview.misses?.length > most && el("a", { href: "#missing" }, "See the others");
  return [card("What the model misses", about, list || hint("Looking…"), more), ignoredView(most)];
}
