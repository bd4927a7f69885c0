// How each field moves an answer away from that of the approved applicants, of the typical row, or a tariff's base.

import { explainedClass, probabilityOf } from "./answer.js";
import { barChart, breakable, hint, small } from "../dom.js";
import { amount, factorText, figure, listing, percent, shown } from "../words.js";

const SHOWN_REASONS = 8;

const inFull = (number) => number.toLocaleString("en-US", { maximumFractionDigits: 8 });
const totalEffect = (reasons) => reasons.reduce((total, reason) => total + reason.effect, 0);

/** A change of probability is in percentage points, with no "pts" that could pass for a scorecard's. */
function effectText(effect, isProbability) {
  const size = isProbability ? (100 * Math.abs(effect)).toFixed(1) : figure(Math.abs(effect), 3);
  if (Number(size) === 0) return size;
  return (effect < 0 ? "−" : "+") + size;
}

function effectTone(model, label, effect) {
  if (!model.target.adverse) return effect > 0 ? "neutral" : "lowering";
  const raisesAdverse = label === model.target.adverse ? effect > 0 : effect < 0;
  return raisesAdverse ? "adverse" : "favourable";
}

/** The largest reasons in the server's order, and the others as one. */
function namedEffects(model, reasons, fromTypical) {
  const bySize = reasons.toSorted((a, b) => Math.abs(b.effect) - Math.abs(a.effect));
  const others = bySize.slice(SHOWN_REASONS);
  const largest = reasons.filter((reason) => !others.includes(reason));
  const named = largest.map(({ field, value, effect, factor }) => {
    const typical = fromTypical && field in model.baseline && ` (typical: ${shown(model.baseline[field])})`;
    return { name: [breakable(field), small(shown(value), typical)], effect, factor };
  });
  if (others.length > 0) {
    const factor = others.reduce((product, reason) => product * reason.factor, 1);
    named.push({ name: `${others.length} more`, effect: totalEffect(others), factor });
  }
  return named;
}

/** Every cell, in all its digits, so that a reader can check the answer against the filed tables. */
function cellsView(model, { baseline, reasons, prediction }) {
  const rows = reasons.map(({ field, value, effect, factor }) => {
    const text = factor === undefined ? (effect < 0 ? "−" : "+") + inFull(Math.abs(effect)) : `× ${inFull(factor)}`;
    const label = [breakable(field), small(shown(value))];
    return { label, value: effect, text, tone: effectTone(model, null, effect) };
  });
  const period = model.target.exposure ? " for this exposure" : "";
  const verb = reasons.some(({ factor }) => factor !== undefined) ? "times" : "plus";
  const result = `That ${verb} this row's cell of each table is ${inFull(prediction)}:`;
  return [hint(`The base${period} is ${inFull(baseline)}. ${result}`), barChart(rows)];
}

export function reasonsView(model, answer) {
  if (answer.compared_with === "base") return cellsView(model, answer);
  const moving = answer.reasons.filter((reason) => reason.effect !== 0);
  const idle = answer.reasons.filter((reason) => reason.effect === 0);
  if (moving.length === 0) {
    return hint(
      "Reasons compare a row with the typical one, which has each number's median and each category's commonest ",
      "value. No field moves this row's answer away from that one's. Change a field to see its effect.",
    );
  }

  const label = explainedClass(answer);
  const fromTypical = answer.compared_with !== "approved";
  const rows = namedEffects(model, moving, fromTypical).map(({ name, effect, factor }) => {
    const text = factor ? factorText(factor) : effectText(effect, Boolean(label));
    return { label: name, value: effect, text, tone: effectTone(model, label, effect) };
  });
  const hasFactors = moving.some(({ factor }) => factor);
  const text = label ? percent : hasFactors ? (number) => inFull(Number(number.toPrecision(6))) : amount;
  const subject = label ? `The ${probabilityOf(model, label)}` : "The prediction";
  const start = text(answer.baseline);
  const end = text(answer.baseline + totalEffect(moving));
  const idleNames = listing(idle.map((reason) => reason.field));
  const whose = fromTypical ? "a typical row" : `the average row that is not answered “${model.target.adverse}”`;
  const unit = label ? ", in percentage points" : "";
  return [
    hint(`${subject} is ${start} for ${whose}, and ${end} for this one. Each field's part in that${unit}:`),
    barChart(rows),
    idle.length > 0 && hint(fromTypical ? "Typical, or of" : "Of", ` no effect here: ${idleNames}.`),
  ];
}
