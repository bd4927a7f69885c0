// What the model misses, and what the ignored columns would add.

import { el, hint, small } from "../console/dom.js";
import { button, card, fieldAddress, ratioCell, summaryTable } from "./parts.js";
import { change, overview } from "./server.js";

export const columnOf = (name) => overview.columns.find((each) => each.name === name);
export const link = (name) => columnOf(name) && el("a", { href: fieldAddress(name), "data-key": `See ${name}` }, `See ${columnOf(name).column}`);

function miss({ fields, is_clear: isClear, table }) {
  const canAdd = fields.length === 2 && fields.every((name) => overview.inputs.includes(name));
  const add = canAdd && button("Add two-way table", () => change({ kind: "pair", inputs: fields, is_used: true }), { "aria-label": `Add ${table.title}` });
  const verdict = el("span", { class: isClear ? "badge off" : "badge" }, isClear ? "clear" : "may be chance");
  const why = fields.length === 1 && small(" ", columnOf(fields[0]).why);
  const summary = el("summary", { "data-key": table.title }, table.title, " ", verdict, why);
  return el("li", {}, el("details", {}, summary, summaryTable(table, (cell) => (cell.limits ? ratioCell(cell) : cell.text)), el("div", { class: "line" }, add, fields.map(link))));
}

/** Ignored columns stand apart, or the leaks that were just taken out would always come first. */
export const openMisses = () => overview.misses?.filter((each) => !each.is_of_ignored);

function ignoredView(most) {
  const misses = overview.misses?.filter((each) => each.is_of_ignored) ?? [];
  const about = hint("Use one only if it is known when the answer is needed. A column that records the outcome always looks clear.");
  return misses.length > 0 && card("What ignored columns would add", about, el("ul", { class: "findings" }, misses.slice(0, most).map(miss)));
}

export function missesView(most = Infinity) {
  const misses = openMisses();
  const about = hint("Actual against expected for fields and pairs that are not in the model, the worst first.");
  const list = misses?.length === 0 ? hint("No field or pair is left to test.") : misses && el("ul", { class: "findings" }, misses.slice(0, most).map(miss));
  const more = overview.misses?.length > most && el("a", { href: "#missing" }, "See the others");
  return [card("What the model misses", about, list || hint("Looking…"), more), ignoredView(most)];
}
