// One column: its role and direction, its tables, the evidence for each guess, and its wording.

import { el, hint, small } from "../console/dom.js";
import { levelFinder } from "./levels.js";
import { button, card, choice, DIRECTIONS, form, line, submit } from "./parts.js";
import { change, overview } from "./server.js";
import { tableCard } from "./tables.js";
import { keep, wordingBox } from "./typed.js";

const ROLES = { input: "Use", ignored: "Ignore", protected: "Protect" };
const TYPES = { "": "as its values suggest", number: "as a number", category: "as a category", date: "as a date", text: "as a text" };

function menu(label, options) {
  return el("select", { "aria-label": label, "data-key": label }, options.map(([value, words]) => el("option", { value }, words)));
}

function roleControls({ name, role }) {
  const type = role === "ignored" && menu("Read it", Object.entries(TYPES));
  const roles = choice("Role", ROLES, role, (chosen) => change({ kind: "role", field: name, role: chosen, type: type.value || null }));
  roles.append(type || "");
  return roles;
}

function directionControls({ name, direction, choices }) {
  const controls = choice("Direction", DIRECTIONS, direction, (chosen) => change({ kind: "direction", field: name, direction: chosen }));
  const guess = choices.find((each) => each.kind === "direction" && !each.stated);
  const points = overview.unit === "points" && " More points mean less risk.";
  controls.append(small(`What ${overview.answer} does as this rises.`, points, guess && ` Guessed: ${guess.value}.`));
  return controls;
}

function tableControls({ name, inputs, tables, is_stated: isStated }) {
  const others = overview.inputs.filter((each) => !inputs.includes(each)).sort(new Intl.Collator("en", { numeric: true }).compare);
  const other = menu("Other field of a two-way table", others.map((each) => [each, each]));
  const add = () => change({ kind: "pair", inputs: [inputs[0], other.value], is_used: true });
  return line(
    "Tables",
    !tables.some((each) => each.is_table && each.inputs.length === 1) && button("Give it a table", () => change({ kind: "keep", field: name })),
    isStated && button("Leave its table to training", () => change({ kind: "release", field: name })),
    others.length > 0 && [other, button("Add two-way table", add)],
  );
}

function wording({ name, column, note, reason }) {
  const noted = wordingBox(column, "Note", note, "Why, for the report");
  const forms = [form(() => keep([noted], { kind: "note", field: name, note: noted.value }), {}, line("Note", noted, submit("Keep", "Keep the note")))];
  if (!reason) return forms;
  const titles = reason.has_sides ? { low: "If low", high: "If high" } : { low: "Reason" };
  const boxes = Object.keys(titles).map((side) =>
    wordingBox(column, reason.has_sides ? `Reason if ${side}` : "Reason", reason[side], reason.drafts[side]),
  );
  const reword = () => keep(boxes, { kind: "reason", field: name, low: boxes[0].value, high: boxes.at(-1).value });
  const lines = Object.values(titles).map((title, place) => line(title, boxes[place], place === boxes.length - 1 && submit("Keep", "Keep the reason")));
  return [el("h3", {}, "The reason in a decline letter"), form(reword, {}, lines), hint("Grey words are drafts."), el("h3", {}, "Your note"), forms];
}

function evidence({ kind, subject, value, stated, evidence: why }, name) {
  const title = `${kind[0].toUpperCase()}${kind.slice(1)}${subject === name ? "" : ` (${subject})`}: ${value} `;
  return el("li", {}, el("b", {}, title), el("span", { class: "badge" }, stated ? "stated" : "guess"), hint(why));
}

export function fieldView(field) {
  const { why, importance } = overview.columns.find((each) => each.name === field.name);
  const asked = overview.questions.filter((each) => each.field === field.name);
  return [
    card(
      [field.column, small(why || `${(100 * importance).toFixed(0)}% of all effects`)],
      asked.map(({ text }) => el("p", { class: "message warning" }, text)),
      !field.is_factor && roleControls(field),
      why && field.is_sent && overview.unit && hint("Callers are still asked for it, and its values are checked. Ignore it to spare them that."),
      field.direction && directionControls(field),
      field.inputs.length > 0 && tableControls(field),
    ),
    field.has_lookup && levelFinder(field.name),
    field.tables.map(tableCard),
    field.choices.length > 0 && card("Guesses and statements", el("ul", { class: "findings" }, field.choices.map((each) => evidence(each, field.name)))),
    card("Wording", wording(field)),
  ];
}
