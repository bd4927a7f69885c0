// The answer as one field varies and the others stay as typed.

import { classTone, explainedClass, probabilityOf } from "./answer.js";
import { lineChart } from "./chart.js";
import { barChart, byId, el, hint, small } from "../dom.js";
import { choices, rangeText } from "./fields.js";
import { densities, skipsDays, spacing, valuesToTry } from "./spread.js";
import { atTimeOf, commonChoices, describeChange, isoDate, typedNumber } from "./values.js";
import { figure, percent, roundPercent, shown } from "../words.js";

const SHOWN_CLASSES = 6;
// The interval of a rare event is many times its mean, and would flatten the curve.
const WIDEST_BAND = 4;

/** Keeps the chosen field if the model still has it. */
export function listFields(model, chosen) {
  const inputs = model.fields.filter((field) => field.role === "input");
  const options = inputs.map(({ name }) => el("option", { value: name }, name));
  const kept = inputs.find(({ name }) => name === chosen);
  const first = kept ?? inputs.find(({ type }) => type === "number") ?? inputs[0];
  byId("what-if-field").replaceChildren(...options);
  byId("what-if-field").value = first.name;
}

export function whatIfView(model, answer, field, typed, answersAt) {
  const view = choices(field) ? choicesView : curveView;
  return view(model, answer, field, typed, answersAt);
}

async function choicesView(model, answer, field, typed, answersAt) {
  const common = commonChoices(field, typed);
  const answers = await answersAt(common.map((choice) => choice.value));
  const label = explainedClass(answer);
  const rows = common.map((choice, index) => {
    const { probabilities, prediction } = answers[index];
    const value = label ? probabilities[label] : prediction;
    return {
      label: [shown(choice.value), choice.share >= 0 && small(`${percent(choice.share)} of rows`)],
      value,
      text: label ? percent(value) : figure(value),
      tone: choice.value === typed ? "neutral" : "muted",
    };
  });
  const subject = label ? `The ${probabilityOf(model, label)}` : "The prediction";
  const isPartial = common.length < choices(field).length;
  const caption = hint(describeChange(subject, field), isPartial && " These are its commonest values.");
  return [caption, barChart(rows, label ? 1 : 0)];
}

async function curveView(model, answer, field, typedValue, answersAt) {
  const isDate = field.type === "date";
  const typed = typedNumber(field, typedValue);
  const values = valuesToTry(field, typed);
  const answers = await answersAt(isDate ? values.map((day) => atTimeOf(typedValue, day)) : values);

  const text = isDate ? isoDate : shown;
  const leastStep = field.type === "number" ? 0 : 1;
  const across = { values, typed, text, leastStep, bins: densities(field), spacing: spacing(field) };
  const up = answer.probabilities ? probabilityCurves(model, answer, answers) : predictionCurve(answers);
  const description = describeChange(up.subject, field);
  const isCut = values[0] > field.range[0] + leastStep || values.at(-1) < field.range[1] - leastStep;
  const notes = [
    up.band && ` The band is the ${roundPercent(answer.interval.level)} interval.`,
    up.threshold <= up.high && " The dashed line is the threshold.",
    skipsDays(field) && " Every point is on the same day of the week.",
    across.spacing.unit && " The scale is logarithmic.",
    isCut && !isDate && ` Most training rows lie in this stretch; all run from ${rangeText(field)}.`,
  ];
  const keys = up.curves.map(({ label, tone }) => el("span", { class: tone }, label));
  return [
    hint(description, notes),
    lineChart(byId("what-if").clientWidth, description, across, up),
    keys.length > 1 && el("p", { class: "key" }, keys),
  ];
}

function predictionCurve(answers) {
  const heights = answers.map((answer) => answer.prediction);
  const lower = answers.map((answer) => answer.interval.lower);
  const upper = answers.map((answer) => answer.interval.upper);
  const isRare = Math.min(...lower) >= 0 && Math.max(...upper) > WIDEST_BAND * Math.max(...heights);
  const hasBand = !isRare && Math.max(...upper) > Math.min(...lower);
  const drawn = hasBand ? [...heights, ...lower, ...upper] : [...heights, 0];
  return {
    subject: "The prediction",
    curves: [{ heights, tone: "neutral" }],
    band: hasBand && { lower, upper },
    low: Math.min(...drawn),
    high: Math.max(...drawn),
    text: figure,
  };
}

function probabilityCurves(model, answer, answers) {
  const heightsOf = (label) => answers.map((each) => each.probabilities[label]);
  const peakOf = (label) => Math.max(...heightsOf(label));
  const labels = Object.keys(answer.probabilities);
  const common = { low: 0, text: roundPercent, threshold: answer.threshold };
  // Of two classes, one curve would mirror the other.
  if (labels.length === 2) {
    const label = explainedClass(answer);
    const curves = [{ heights: heightsOf(label), tone: classTone(model, label) }];
    const high = Math.min(1, 1.5 * peakOf(label));
    return { ...common, subject: `The ${probabilityOf(model, label)}`, curves, high };
  }
  const likeliest = labels.toSorted((a, b) => peakOf(b) - peakOf(a)).slice(0, SHOWN_CLASSES);
  const drawn = labels.filter((label) => likeliest.includes(label));
  const curves = drawn.map((label, index) => ({ label, heights: heightsOf(label), tone: `series-${index}` }));
  return { ...common, subject: "Each class's probability", curves, high: 1 };
}
