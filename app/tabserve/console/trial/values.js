// The values of a field that a what-if starts from.

import { choices } from "./fields.js";

const DAY = 86_400_000;
const SHOWN_CHOICES = 10;

export const isoDate = (days) => new Date(days * DAY).toISOString().slice(0, 10);
const dayOf = (text) => Date.parse(String(text).slice(0, 10)) / DAY;
export const atTimeOf = (typedDate, day) => isoDate(day) + (typedDate?.slice(10) ?? "");

/** NaN for a gap, or for text that only the server can read. */
export function typedNumber(field, typed) {
  if (field.type === "date") return dayOf(typed);
  return field.missing.includes(typed) ? NaN : Number(typed);
}

/** The commonest choices and the typed one, in the field's order, each with its share of the training rows. */
export function commonChoices(field, typed) {
  const counts = field.distribution?.counts ?? [];
  const total = counts.reduce((sum, count) => sum + count, 0);
  const all = choices(field).map((value, position) => {
    const bin = field.type === "flag" ? Number(value) : position;
    return { value, share: counts[bin] / total };
  });
  const commonest = all.toSorted((a, b) => b.share - a.share).slice(0, SHOWN_CHOICES);
  return all.filter((choice) => commonest.includes(choice) || choice.value === typed);
}

export function describeChange(subject, field) {
  return `${subject} as ${field.name} changes and the other fields stay as they are.`;
}
