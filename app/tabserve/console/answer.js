// The answer and its reasons.

import { bar, el, figure, hint, percent, shown } from "./dom.js";

const SHOWN_REASONS = 10;

export const explainedClass = (answer) => answer.probabilities && answer.explains.slice("probability_".length);

export function answerView(model, answer) {
  if (answer.probabilities) {
    const ranked = Object.entries(answer.probabilities).sort(([, a], [, b]) => b - a);
    const bars = ranked.map(([label, share]) => bar(label, 0, share, percent(share), label === answer.prediction ? "" : "muted"));
    return [el("p", { class: "prediction" }, answer.prediction), el("ul", { class: "bars" }, bars)];
  }
  const { lower, upper, level } = answer.interval;
  const marker = el("i", { style: { left: `${(100 * (answer.prediction - lower)) / (upper - lower || 1)}%` } });
  return [
    el("p", { class: "prediction" }, figure(answer.prediction), el("small", {}, answer.unit?.replace(/^(?=\d)/, "× ") ?? model.target.column)),
    el("div", { class: "interval" }, marker),
    el("p", { class: "ends" }, el("b", {}, figure(lower)), el("span", { class: "hint" }, `${100 * level}% interval`), el("b", {}, figure(upper))),
  ];
}

export function reasonsView(answer) {
  const label = explainedClass(answer);
  const amount = label ? percent : figure;
  const sum = (reasons) => reasons.reduce((total, reason) => total + reason.effect, 0);
  const size = (effect) => (label ? `${(100 * effect).toFixed(1)} pts` : figure(effect, 3));

  const largest = new Set([...answer.reasons].sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect)).slice(0, SHOWN_REASONS));
  const rows = answer.reasons.filter((reason) => largest.has(reason)).map((r) => [[r.field, el("small", {}, shown(r.value))], r.effect]);
  const rest = answer.reasons.filter((reason) => !largest.has(reason));
  if (rest.length) rows.push([`${rest.length} other fields`, sum(rest)]);

  const effects = rows.map(([, effect]) => effect);
  const low = Math.min(0, ...effects);
  const span = Math.max(0, ...effects) - low || 1;
  const bars = rows.map(([name, effect]) => {
    const sign = effect > 0 ? "+" : effect < 0 ? "−" : "";
    return bar(name, -low / span, (effect - low) / span, sign + size(Math.abs(effect)), effect < 0 ? "down" : "");
  });
  const subject = label ? `the probability of “${label}”` : "the prediction";
  return [
    hint(`How each field moves ${subject} from ${amount(answer.baseline)}, for a typical row, to ${amount(answer.baseline + sum(answer.reasons))}.`),
    el("ul", { class: "bars" }, bars),
  ];
}
