// A policy's answer: its decision and outputs, the rules that held, and how these change with a field.

import { barChart, el, hint, small } from "../dom.js";
import { listing, percent, shown } from "../words.js";
import { draftMark } from "./answer.js";
import { choices } from "./fields.js";
import { valuesToTry } from "./spread.js";
import { atTimeOf, commonChoices, describeChange, typedNumber } from "./values.js";

const POINTS_A_BAR = 10;
const YEAR = 365;

/** A small number may be a rate or a factor. A larger one with decimals is written as money is. */
function amount(value) {
  if (value === null) return "no value";
  const hasCents = typeof value === "number" && Math.abs(value) >= 10 && !Number.isInteger(value);
  if (hasCents) return value.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
  return shown(value, { mayBeYear: false });
}

function toneOf({ policy }, decision) {
  if (policy.declines.includes(decision)) return "adverse";
  return policy.approvals.includes(decision) ? "favourable" : "neutral";
}

/** Outputs build on each other, so the last number is what the policy is for. */
function lastNumber({ outputs }) {
  return Object.keys(outputs).findLast((name) => typeof outputs[name] !== "string");
}

export function headline(model, answer) {
  if (answer.decision) return [el("b", { class: toneOf(model, answer.decision) }, answer.decision)];
  const [name, value] = Object.entries(answer.outputs).at(-1);
  return [el("b", {}, amount(value)), small(name)];
}

export function briefly(model, answer) {
  const output = answer.decision && lastNumber(answer);
  return [headline(model, answer), output && hint(`${output}: ${amount(answer.outputs[output])}`)];
}

function figures(title, rows) {
  const items = rows.map(([name, note, text]) => el("li", {}, el("span", {}, name, small(note)), el("b", {}, text)));
  return rows.length > 0 && [el("h3", {}, title), el("ul", { class: "figures" }, items)];
}

function modelRow(model, [alias, { model: name, version, value }]) {
  const { column, meanings } = model.policy.models[alias];
  const isShare = column.startsWith("probability_") && value !== null;
  return [alias, `${meanings[alias]} From ${name}, version ${version}.`, isShare ? percent(value) : amount(value)];
}

function adverseReasonsView(model, { decision, adverse_reasons: reasons }) {
  const items = reasons.map(({ field, message, code }) => {
    return el("li", {}, message, " ", small(code), draftMark(model, field, message));
  });
  return el("div", { class: "adverse-reasons" }, el("h3", {}, `Reasons for “${decision}”`), el("ol", {}, items));
}

export function answerView(model, answer) {
  const outputs = Object.entries(answer.outputs).map(([name, value]) => {
    return [name, el("code", {}, model.policy.outputs[name]), amount(value)];
  });
  return [
    el("p", { class: "prediction" }, headline(model, answer)),
    answer.adverse_reasons?.length > 0 && adverseReasonsView(model, answer),
    answer.warnings.map(({ message }) => el("p", { class: "message warning" }, message)),
    figures("Outputs", outputs),
    figures("Constants", Object.entries(model.policy.constants).map(([name, value]) => [name, "", String(value)])),
    figures("Models", Object.entries(answer.models).map((entry) => modelRow(model, entry))),
  ];
}

/** The rule's number, "otherwise", or null for a row that could not be decided. */
function decidingRule({ policy }, { decision, rules: [first], warnings }) {
  if (first && policy.rules[first - 1].decision === decision) return first;
  return warnings.some(({ code }) => code === "unscorable") ? null : "otherwise";
}

export function reasonsView(model, answer) {
  const { rules, otherwise } = model.policy;
  if (!otherwise) return hint("This policy has no rules. Each output stands above, with its formula.");
  const deciding = decidingRule(model, answer);
  const item = (number, condition, decision, holds) => {
    const state = number === deciding ? "decides" : holds && "holds";
    const outcome = el("b", { class: toneOf(model, decision) }, decision, small(state));
    return el("li", { "data-state": state || null }, el("span", {}, condition), outcome);
  };
  const items = rules.map(({ when, decision }, index) => {
    const number = index + 1;
    return item(number, [`${number}. `, el("code", {}, when)], decision, answer.rules.includes(number));
  });
  return [
    hint(deciding ? "The first rule that holds decides." : "The rules could not decide this row: see its warning."),
    el("ul", { class: "figures rules" }, items, item("otherwise", "Otherwise", otherwise, false)),
  ];
}

/** A field of the policy's own has no training range, so it is varied about the typed value. */
function withRange(field, typed) {
  if (field.range) return field;
  const centre = Number.isFinite(typed) ? typed : typedNumber(field, field.example);
  const reach = field.type === "date" ? YEAR : Math.max(Math.abs(centre), 10);
  return { ...field, range: [field.min ?? centre - reach, field.max ?? centre + reach] };
}

function cellsToTry(field, typedCell) {
  if (choices(field)) return commonChoices(field, typedCell).map(({ value }) => value);
  const typed = typedNumber(field, typedCell);
  const values = valuesToTry(withRange(field, typed), typed);
  if (field.type === "date") return values.map((day) => atTimeOf(typedCell, day));
  const short = values.map((value) => (value === typed ? value : Number(value.toPrecision(3))));
  const accepted = short.filter((value) => value >= values[0] && value <= values.at(-1));
  return [...new Set(accepted)].sort((a, b) => a - b);
}

/** The stretches of the cells in which one rule declines, by that rule. */
function declinedStretches(model, cells, answers) {
  const byRule = new Map();
  const declining = answers.map((each) => model.policy.declines.includes(each.decision) && decidingRule(model, each));
  declining.forEach((number, index) => {
    if (!Number.isInteger(number)) return;
    if (!byRule.has(number)) byRule.set(number, []);
    if (declining[index - 1] === number) byRule.get(number).at(-1).push(cells[index]);
    else byRule.get(number).push([cells[index]]);
  });
  return byRule;
}

function knockOutsView(model, field, cells, answers) {
  const span = (own) => (own.length > 1 ? `from ${shown(own[0])} to ${shown(own.at(-1))}` : shown(own[0]));
  return [...declinedStretches(model, cells, answers)].map(([number, stretches]) => {
    const { when, decision, reason } = model.policy.rules[number - 1];
    const values = choices(field) ? stretches.flat().map((cell) => shown(cell)) : stretches.map(span);
    const isEverywhere = stretches[0].length === cells.length;
    const somewhere = `Of the values tried, where ${field.name} is ${listing(values)}`;
    const where = isEverywhere ? `At every ${field.name} tried` : somewhere;
    const rule = [`rule ${number} gives “${decision}”, since `, el("code", {}, when), "."];
    return el("p", { class: "message warning knock-out" }, `${where}, `, rule, reason && ` ${reason}`);
  });
}

export async function whatIfView(model, answer, field, typed, answersAt) {
  const cells = cellsToTry(field, typed);
  const answers = await answersAt(cells);
  const step = choices(field) ? 1 : Math.ceil(cells.length / POINTS_A_BAR);
  const output = lastNumber(answer);
  const rows = answers.map(({ decision, outputs }, index) => {
    const neighbours = [answers[index - 1], answers[index + 1]];
    const isAtChange = neighbours.some((other) => other && other.decision !== decision);
    const isShown = index % step === 0 || isAtChange || cells[index] === typed;
    const label = [cells[index] === typed ? el("b", {}, shown(typed)) : shown(cells[index]), small(decision)];
    const [value, text] = output ? [outputs[output] ?? 0, amount(outputs[output])] : [1, ""];
    return isShown && { label, value, text, tone: toneOf(model, decision) };
  });
  const subject = [answer.decision && "The decision", output].filter(Boolean).join(" and ") || "The answer";
  const knockOuts = answer.decision && knockOutsView(model, field, cells, answers);
  return [hint(describeChange(subject, field)), knockOuts, barChart(rows.filter(Boolean))];
}
