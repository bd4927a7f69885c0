// Where a numeric field's training rows lie, from its bins of about equal numbers of rows.

const POINTS = 60;
// If a tail thins out exponentially, this many widths of the bin before it reach about 99% of all rows.
const TAIL_WIDTHS = 3;
const CROWDED = 0.15;
const WEEK = 7;

/** The stretch that holds nearly all rows: the training range without its long tails. */
function usualSpan(field) {
  const [least, most] = field.range;
  const edges = field.distribution?.edges ?? [];
  if (edges.length < 2) return [least, most];
  const firstWidth = edges[1] - edges[0];
  const lastWidth = edges.at(-1) - edges.at(-2);
  const low = Math.max(least, edges[0] - TAIL_WIDTHS * firstWidth);
  const high = Math.min(most, edges.at(-1) + TAIL_WIDTHS * lastWidth);
  return [low, high];
}

/**
 * How values are spaced along an axis: `place` maps a value to a position, and `value` maps it back.
 * Where half the rows would crowd into one end, the axis turns logarithmic beyond the first bin.
 */
export function spacing(field) {
  const edges = field.distribution?.edges ?? [];
  const [low, high] = usualSpan(field);
  const middle = edges[Math.floor(edges.length / 2)];
  const isCrowded = edges.length > 2 && field.type !== "date" && low >= 0 && middle < CROWDED * high;
  if (!isCrowded) return { place: (value) => value, value: (place) => place };
  const unit = edges[0];
  return { unit, place: (value) => Math.asinh(value / unit), value: (place) => unit * Math.sinh(place) };
}

function evenPoints(field, low, high) {
  const { place, value } = spacing(field);
  const step = (place(high) - place(low)) / POINTS;
  const inner = Array.from({ length: POINTS - 1 }, (_, index) => value(place(low) + (index + 1) * step));
  return [low, ...inner, high];
}

/** Points that fell on any day of the week would draw a weekly pattern as a false, slower one. */
export function skipsDays(field) {
  const [low, high] = usualSpan(field);
  return field.type === "date" && high - low > POINTS;
}

function onWeekdayOf(day, values) {
  return values.map((value) => day + WEEK * Math.round((value - day) / WEEK));
}

/** Values to try, in order: across the usual span, and on to the typed value if that lies beyond it. */
export function valuesToTry(field, typed) {
  const [low, high] = usualSpan(field);
  let values = evenPoints(field, low, high);
  if (typed < low) values.push(...evenPoints(field, typed, low));
  if (typed > high) values.push(...evenPoints(field, high, typed));
  if (field.type !== "number") values = values.map(Math.round);
  if (skipsDays(field)) values = onWeekdayOf(Number.isFinite(typed) ? typed : values[0], values);
  if (Number.isFinite(typed)) values.push(typed);

  const isWithinLimits = (value) => value >= (field.min ?? -Infinity) && value <= (field.max ?? Infinity);
  const accepted = values.filter((value) => isWithinLimits(value) && !field.missing.includes(value));
  return [...new Set(accepted)].sort((a, b) => a - b);
}

/** Each bin's `{start, end, density}` within the usual span. The densest has 1. */
export function densities(field) {
  if (!field.distribution) return [];
  const { edges, counts } = field.distribution;
  const [low, high] = usualSpan(field);
  const { place } = spacing(field);
  const bounds = [low, ...edges, high];
  const bins = bounds.slice(1).map((end, index) => {
    const start = bounds[index];
    return { start, end, density: counts[index] / (place(end) - place(start)) };
  });
  const wide = bins.filter((bin) => bin.end > bin.start);
  const densest = Math.max(...wide.map((bin) => bin.density));
  return wide.map((bin) => ({ ...bin, density: bin.density / densest }));
}
