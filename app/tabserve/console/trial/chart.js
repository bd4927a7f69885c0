// A line chart, with a strip under it that shows where the training rows lie.

import { svg } from "../dom.js";

const HEIGHT = 230;
const LEFT = 58;
const RIGHT = 14;
const TOP = 12;
const BOTTOM = HEIGHT - 54;
const STRIP_BOTTOM = HEIGHT - 24;
const STRIP_HEIGHT = 22;
const PIXELS_A_CHARACTER = 8;

/** About `count` round numbers from `low` to `high`, at least `leastStep` apart. */
function ticks(low, high, count, leastStep = 0) {
  const rough = Math.max((high - low) / count, leastStep) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((multiple) => multiple * power).find((size) => size >= rough);
  const first = Math.ceil(low / step);
  const last = Math.floor(high / step);
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step + 0);
}

/** Powers of ten, from `unit` up. */
function logTicks(low, high, unit) {
  const first = Math.ceil(Math.log10(Math.max(low, unit / 2)));
  const last = Math.floor(Math.log10(high));
  return Array.from({ length: last - first + 1 }, (_, index) => 10 ** (first + index));
}

/** As many as have room for their labels. */
function acrossTicks({ values, spacing, text, leastStep }, width) {
  const [low, high] = [values[0], values.at(-1)];
  const powers = spacing.unit ? logTicks(low, high, spacing.unit) : [];
  if (powers.length > 1) return powers;
  const characters = ticks(low, high, 8, leastStep).map((tick) => text(tick).length);
  const labelWidth = PIXELS_A_CHARACTER * (Math.max(3, ...characters) + 2);
  return ticks(low, high, Math.max(2, width / labelWidth), leastStep);
}

function scale(low, high, startPixel, endPixel) {
  const pixelsAUnit = (endPixel - startPixel) / (high - low || 1);
  return (value) => startPixel + (value - low) * pixelsAUnit;
}

/**
 * `across` is `{values, typed, bins, spacing, text, leastStep}`. `up` is `{curves, band, threshold, low, high, text}`,
 * where each curve's `heights` and the band's `lower` and `upper` have one number for each of the values.
 */
export function lineChart(width, description, across, up) {
  const { values } = across;
  const right = width - RIGHT;
  const { place } = across.spacing;
  const pixelOf = scale(place(values[0]), place(values.at(-1)), LEFT, right);
  const x = (value) => pixelOf(place(value));
  const y = scale(up.low, up.high, BOTTOM, TOP);
  const path = (heights) => heights.map((height, index) => `${x(values[index])},${y(height)}`);
  const rule = (height, kind) => svg("line", { class: kind, x1: LEFT, x2: right, y1: y(height), y2: y(height) });

  const yAxis = ticks(up.low, up.high, 5).map((tick) => {
    const label = svg("text", { x: LEFT - 8, y: y(tick) + 4, "text-anchor": "end" }, up.text(tick));
    return [rule(tick), label];
  });
  const xAxis = acrossTicks(across, right - LEFT).map((tick) => {
    const label = across.text(tick);
    const furthest = width - (label.length * PIXELS_A_CHARACTER) / 2;
    return svg("text", { x: Math.min(x(tick), furthest), y: HEIGHT - 6, "text-anchor": "middle" }, label);
  });
  const strip = across.bins.map(({ start, end, density }) => {
    const height = Math.max(1, STRIP_HEIGHT * density);
    return svg("rect", { x: x(start), width: x(end) - x(start), y: STRIP_BOTTOM - height, height });
  });
  const stripLabel = svg("text", { x: LEFT - 8, y: STRIP_BOTTOM - 2, "text-anchor": "end" }, "rows");
  const outline = up.band && [...path(up.band.upper), ...path(up.band.lower).reverse()];

  const here = values.indexOf(across.typed);
  const curves = up.curves.map(({ heights, tone }) => {
    const line = svg("polyline", { points: path(heights).join(" ") });
    const marker = here >= 0 && svg("circle", { cx: x(values[here]), cy: y(heights[here]), r: 5 });
    return svg("g", { class: tone }, line, marker);
  });

  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": description },
    yAxis,
    svg("g", { class: "across" }, xAxis),
    strip.length > 0 && [strip, stripLabel],
    outline && svg("polygon", { points: outline.join(" ") }),
    up.threshold <= up.high && rule(up.threshold, "threshold"),
    curves,
  );
}
