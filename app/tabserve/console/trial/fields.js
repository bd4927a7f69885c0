// What a field holds: its choices, the reading of a typed number, and its limits in few digits.

const PLAIN_NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const GROUPED_NUMBER = /^[+-]?[1-9]\d{0,2}([,\s]\d{3})+(\.\d+)?$/;
const DECIMAL_COMMA = /^[+-]?\d+,\d+$/;
const FRACTION = /-?\d+\.\d+(e[+-]?\d+)?/g;

export const isNumeric = (field) => field.type === "number" || field.type === "integer";

/** Null for a field that is not chosen from a list. */
export function choices(field) {
  if (field.type === "flag") return [true, false];
  if (field.type === "category") return field.categories.map((category) => category.label);
  return null;
}

/** Gives a `value`, perhaps with a `note`, or else an `error`. Other text is left for the server to explain. */
export function readNumber(field, text) {
  if (PLAIN_NUMBER.test(text) && Number.isFinite(Number(text))) return { value: Number(text) };
  const readings = [];
  if (GROUPED_NUMBER.test(text)) readings.push(Number(text.replace(/[,\s]/g, "")));
  if (DECIMAL_COMMA.test(text)) readings.push(Number(text.replace(",", ".")));
  if (readings.length === 0) return { value: text };

  const [value, other] = readings;
  if (other !== undefined && mayMeanDecimals(field)) {
    return { error: `Is this ${value} or ${other}? Type it without the comma.` };
  }
  return { value, note: `Read as ${value}.` };
}

/** Where values run into the thousands, three decimals are not what anyone means. */
function mayMeanDecimals(field) {
  if (field.type === "integer") return false;
  return !field.range || field.range.every((end) => Math.abs(end) < 1000);
}

/** To about a thousandth of the field's range, by `round`. */
function rounded(field, number, round = Math.round) {
  const [low, high] = field.range ?? [0, number];
  const span = Math.abs(high - low) || 1;
  const decimals = Math.max(0, 3 - Math.floor(Math.log10(span)));
  const scaled = Number((number * 10 ** decimals).toPrecision(15));
  const value = round(scaled) / 10 ** decimals + 0; // the sum turns -0 into 0
  const useGrouping = Math.max(Math.abs(value), Math.abs(high)) >= 10_000;
  return value.toLocaleString("en-US", { useGrouping, maximumSignificantDigits: 15 });
}

export function rangeText(field) {
  const [low, high] = field.range;
  return `${rounded(field, low)} to ${rounded(field, high)}`;
}

/** Shortens the limits in one of the server's sentences. They move inward, so that what is shown is accepted. */
export function withShortLimits(field, sentence) {
  if (!isNumeric(field)) return sentence;
  return sentence.replace(FRACTION, (digits) => {
    const number = Number(digits);
    if (number === field.min) return rounded(field, number, Math.ceil);
    if (number === field.max) return rounded(field, number, Math.floor);
    return field.range?.includes(number) ? rounded(field, number) : digits;
  });
}
