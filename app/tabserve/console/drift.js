// How live traffic compares with the training table.

import { barChart, el, hint } from "./dom.js";
import { figure, listing } from "./words.js";

const SHOWN_FIELDS = 10;

export function driftView(drift) {
  const badge = el("span", { class: "badge", "data-status": drift.status }, drift.status);
  const counted = ` Version ${drift.version} has answered ${figure(drift.rows)} rows since the server started`;
  if (drift.status === "too few rows") {
    return hint(badge, counted, `; drift needs ${drift.min_rows}. Rows tried in the form are not counted.`);
  }

  const unwatched = drift.fields.filter((entry) => entry.status === "not watched");
  const watched = drift.fields.filter((entry) => !unwatched.includes(entry));
  const largest = watched.toSorted((a, b) => b.psi - a.psi).slice(0, SHOWN_FIELDS);
  const rows = [...largest, drift.prediction].map(({ field, psi, status }) => ({
    label: field,
    value: Math.min(psi, 2 * drift.threshold),
    text: psi.toFixed(2),
    tone: status === "drift" ? "adverse" : "muted",
  }));
  const unwatchedNames = listing(unwatched.map((entry) => entry.field));
  return [
    hint(badge, counted, `. A stability index over ${drift.threshold} counts as drift.`),
    barChart(rows, 2 * drift.threshold),
    unwatched.length > 0 && hint(`Not watched, since time always moves on: ${unwatchedNames}.`),
  ];
}
