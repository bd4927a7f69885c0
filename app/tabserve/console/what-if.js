// The answer as one field varies and the others stay as typed.

import { explainedClass } from "./answer.js";
import { tryRows } from "./api.js";
import { bar, byId, el, figure, hint, latestOnly, percent, problem, shown, svg } from "./dom.js";
import { choices } from "./form.js";

const POINTS = 60;
const DAY = 86_400_000;
const HEIGHT = 220;
const MARGIN = { left: 58, right: 14, top: 12, bottom: 26 };

const isoDate = (days) => new Date(days * DAY).toISOString().slice(0, 10);

/** Points across the training range, stretched to reach the typed value and kept within the limits. */
function grid(field, current) {
  const ends = Number.isFinite(current) ? [...field.range, current] : field.range;
  const low = Math.max(Math.min(...ends), field.min ?? -Infinity);
  const high = Math.min(Math.max(...ends), field.max ?? Infinity);
  const points = Array.from({ length: POINTS + 1 }, (_, step) => Math.min(high, low + ((high - low) * step) / POINTS));
  const snapped = field.type === "number" ? points : points.map(Math.ceil).filter((point) => point <= high);
  return [...new Set(Number.isFinite(current) ? [...snapped, current] : snapped)].sort((a, b) => a - b);
}

function ticks(low, high) {
  const rough = (high - low) / 4 || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step + 0);
}

function curve(points, current, xText, yText, description) {
  const width = byId("what-if").clientWidth;
  const [left, right] = [points[0].x, points.at(-1).x];
  const [bottom, top] = points[0].lower === undefined ? [0, 1] : [Math.min(...points.map((p) => p.lower)), Math.max(...points.map((p) => p.upper))];
  const x = (value) => MARGIN.left + ((value - left) / (right - left || 1)) * (width - MARGIN.left - MARGIN.right);
  const y = (value) => MARGIN.top + ((top - value) / (top - bottom || 1)) * (HEIGHT - MARGIN.top - MARGIN.bottom);
  const path = (key) => points.map((point) => `${x(point.x)},${y(point[key])}`);
  const here = points.find((point) => point.x === current);
  const anchor = (tick) => (x(tick) > width - 40 ? "end" : "middle");
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": description },
    ticks(bottom, top).flatMap((tick) => [
      svg("line", { x1: MARGIN.left, x2: width - MARGIN.right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: MARGIN.left - 8, y: y(tick) + 4, "text-anchor": "end" }, yText(tick)),
    ]),
    ticks(left, right).map((tick) => svg("text", { x: x(tick), y: HEIGHT - 6, "text-anchor": anchor(tick) }, xText(tick))),
    points[0].lower !== undefined && svg("polygon", { points: [...path("upper"), ...path("lower").reverse()].join(" ") }),
    svg("polyline", { points: path("y").join(" ") }),
    here && svg("circle", { cx: x(here.x), cy: y(here.y), r: 5 }),
  );
}

function categoryBars(values, heights, current, text) {
  const low = Math.min(0, ...heights);
  const span = Math.max(0, ...heights) - low || 1;
  const bars = values.map((value, i) =>
    bar(shown(value), -low / span, (heights[i] - low) / span, text(heights[i]), value === current ? "" : "muted"),
  );
  return el("ul", { class: "bars" }, bars);
}

async function view(model, row, answer, field) {
  const isDate = field.type === "date";
  const typed = row[field.name];
  const current = isDate ? Date.parse(String(typed).slice(0, 10)) / DAY : typed;
  const values = choices(field) ?? grid(field, current);
  const { predictions } = await tryRows(model, values.map((value) => ({ ...row, [field.name]: isDate ? isoDate(value) : value })));
  const label = explainedClass(answer);
  const heights = predictions.map((each) => (label ? each.probabilities[label] : each.prediction));
  const subject = label ? `The probability of “${label}”` : "The prediction";
  const description = `${subject} as ${field.name} changes and the other fields stay as they are.`;
  if (choices(field)) return [hint(description), categoryBars(values, heights, typed, label ? percent : figure)];
  const points = values.map((x, i) => ({ x, y: heights[i], ...predictions[i].interval }));
  const yText = label ? (share) => `${Math.round(100 * share)}%` : figure;
  return [hint(description, !label && " The band is the 90% interval."), curve(points, current, isDate ? isoDate : (x) => figure(x, 6), yText, description)];
}

export const showWhatIf = latestOnly(async (isLatest, model, row, answer) => {
  const field = model.fields.find(({ name }) => name === byId("what-if-field").value);
  const parts = await view(model, row, answer, field).catch((error) => [problem(error)]);
  if (isLatest()) byId("what-if").replaceChildren(...parts);
});
