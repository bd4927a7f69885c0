// An answer: a number with its interval, or a class with its probabilities.

import { barChart, cssPercent, el, hint, small } from "../dom.js";
import { amount, figure, listing, percent, roundPercent, shown } from "../words.js";

const SHOWN_CLASSES = 8;
const BARE_LABEL = /^(yes|no|y|n|true|false|\P{L}*)$/iu;

/** The class whose probability the reasons explain, if the answer is a class. */
export function explainedClass(answer) {
  return answer.probabilities ? answer.explains.slice("probability_".length) : null;
}

/** In quotes, and with its column where a label such as 1 says nothing alone. The report does the same. */
function className(model, label) {
  return BARE_LABEL.test(label) ? `“${model.target.column} = ${label}”` : `“${label}”`;
}

/** Such as "probability of default". */
export const probabilityOf = (model, label) => `probability of ${model.events[label]}`;

/** Colour passes judgement only where the model says which class does harm. */
export function classTone(model, label) {
  if (!model.target.adverse) return "neutral";
  return label === model.target.adverse ? "adverse" : "favourable";
}

function unitText(model, answer) {
  if (!answer.unit) return model.target.column;
  const isMultiple = /^\d/.test(answer.unit);
  return isMultiple ? `× ${answer.unit}` : answer.unit;
}

/** The answer in one line. */
export function headline(model, answer) {
  if (!answer.probabilities) return [el("b", {}, amount(answer.prediction)), small(unitText(model, answer))];
  const label = answer.prediction;
  return [el("b", { class: classTone(model, label) }, label), BARE_LABEL.test(label) && small(model.target.column)];
}

export function briefly(model, answer) {
  const label = explainedClass(answer);
  const chance = label && `The ${probabilityOf(model, label)} is ${percent(answer.probabilities[label])}`;
  return [headline(model, answer), hint(chance)];
}

export function answerView(model, answer) {
  return [
    el("p", { class: "prediction" }, headline(model, answer)),
    "points" in answer && pointsView(answer),
    answer.interval && isTelling(model) && intervalView(answer),
    "rate" in answer && rateView(model, answer),
    answer.probabilities && probabilitiesView(model, answer),
    "threshold" in answer && thresholdView(answer),
    answer.adverse_reasons?.length > 0 && adverseReasonsView(model, answer),
    answer.warnings.length > 0 && warningsView(answer),
  ];
}

/** Where most outcomes are zero, an interval only runs from there to about the price. */
function isTelling(model) {
  return model.evaluation.has_telling_intervals && model.target.family !== "tweedie";
}

function intervalView({ prediction, interval }) {
  const { lower, upper, level } = interval;
  const name = `${roundPercent(level)} interval`;
  // An interval holds outcomes. Where most are zero, their mean can lie outside it.
  if (prediction < lower || prediction > upper || lower === upper) {
    const ends = `${amount(lower)} to ${amount(upper)}`;
    return hint(`The ${name} for the actual outcome is ${ends}. The prediction is a mean.`);
  }
  const left = cssPercent((prediction - lower) / (upper - lower));
  return [
    el("div", { class: "interval" }, el("i", { style: { left } })),
    el("p", { class: "ends" }, el("b", {}, amount(lower)), small(name), el("b", {}, amount(upper))),
  ];
}

function pointsView({ points }) {
  return el("p", { class: "rate" }, "Score ", el("b", {}, shown(points)), " points");
}

function rateView(model, answer) {
  const exposure = model.fields.find((field) => field.role === "exposure");
  const unit = exposure.unit ? ` (${exposure.unit})` : "";
  const rate = el("b", {}, amount(answer.rate));
  const period = exposure.exposure_unit ? "a year" : `one unit of ${exposure.name}${unit}`;
  return el("p", { class: "rate" }, "Rate ", rate, ` for ${period}`);
}

function probabilitiesView(model, answer) {
  const ranked = Object.entries(answer.probabilities).sort(([, a], [, b]) => b - a);
  const rows = ranked.slice(0, SHOWN_CLASSES).map(([label, value]) => {
    const tone = label === answer.prediction ? classTone(model, label) : "muted";
    return { label, value, text: percent(value), tone };
  });
  const others = ranked.slice(SHOWN_CLASSES);
  if (others.length > 0) {
    const value = others.reduce((total, [, share]) => total + share, 0);
    rows.push({ label: `${others.length} more`, value, text: percent(value), tone: "muted" });
  }
  return barChart(rows, 1);
}

function thresholdView(answer) {
  const threshold = roundPercent(answer.threshold);
  return hint(`The answer is “${explainedClass(answer)}” when its probability is at least ${threshold}.`);
}

/** For a reason that was made from a field's name, and that nobody has worded. */
export function draftMark(model, field, message) {
  return Boolean(field) && !model.wordings.includes(message) && [" ", small("draft wording")];
}

function adverseReasonsView(model, answer) {
  const items = answer.adverse_reasons.map(({ field, message, points }) => {
    const lost = points && [" ", small(`${figure(points, 3)} points lost`)];
    return el("li", {}, message, lost, draftMark(model, field, message));
  });
  const title = el("h3", {}, `Main reasons for ${className(model, answer.prediction)}`);
  return el("div", { class: "adverse-reasons" }, title, el("ol", {}, items));
}

/** The warnings themselves stand beside their fields, which may be out of view. */
function warningsView(answer) {
  const fields = new Set(answer.warnings.map((warning) => warning.field));
  return el("p", { class: "message warning" }, `Take care: see the form's warning on ${listing([...fields])}.`);
}
