// Values as people like to read them.

const NAMED_ITEMS = 6;

export function figure(number, digits = 4) {
  const isLarge = Math.abs(number) >= 10 ** (digits - 1);
  const precision = isLarge ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return number.toLocaleString("en-US", precision);
}

/** As money is written: with two decimals, or none from a thousand. Under 1 it is more likely a rate. */
export function amount(number) {
  if (Math.abs(number) < 1) return figure(number);
  const decimals = Math.abs(number) >= 999.995 ? 0 : 2;
  return number.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

/** With enough digits that a reader can multiply several out. */
export function factorText(factor) {
  return `× ${factor.toLocaleString("en-US", { minimumSignificantDigits: 6, maximumSignificantDigits: 6 })}`;
}

export function percent(share) {
  if (share > 0.9995) return ">99.9%";
  if (share < 0.0005) return "<0.1%";
  return `${(100 * share).toFixed(1)}%`;
}

export const roundPercent = (share) => `${figure(100 * share, 3)}%`;

/** A field's value. Four digits get no separator if they may be a year. */
export function shown(value, { mayBeYear = true } = {}) {
  if (value === null) return "not given";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return value;
  const useGrouping = !mayBeYear || Math.abs(value) >= 10_000;
  const precision = Math.abs(value) < 1 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 4 };
  return value.toLocaleString("en-US", { useGrouping, ...precision });
}

/** A time from the server, which keeps UTC. */
export const moment = (time) => `${time.slice(0, 16).replace("T", " ")} UTC`;

export function listing(items) {
  const named = items.slice(0, NAMED_ITEMS).join(", ");
  const others = items.length - NAMED_ITEMS;
  return others > 0 ? `${named} and ${others} more` : named;
}

export const scoreText = (score) => `${score.label} ${figure(score.mean)}`;
