// How the latest traffic compares with the training table.

import { barChart, el, hint } from "./dom.js";
import { figure, listing, moment, roundPercent } from "./words.js";

const SHOWN_FIELDS = 10;

/** `drifts` is that of the version on the page, and then that of any other which shares the traffic with it. */
export function driftView(drifts) {
  return drifts.map((drift) => [drifts.length > 1 && el("h3", {}, `Version ${drift.version}`), versionView(drift)]);
}

function versionView(drift) {
  const badge = el("span", { class: "badge", "data-status": drift.status }, drift.status);
  const counted = `Version ${drift.version} has answered ${figure(drift.rows)} rows since the server started`;
  if (drift.status === "too few rows") {
    const needs = `; drift needs ${drift.min_rows}. Rows and files tried here are not counted.`;
    return [hint(badge, " ", counted, needs), refusedView(drift.refused)];
  }
  const latest = figure(drift.window.rows + drift.refused.rows);
  return [
    hint(badge, ` in the latest ${latest} rows, from ${moment(drift.window.start)}.`),
    drift.since && el("p", { class: "message error" }, `The change began at about ${moment(drift.since)}.`),
    refusedView(drift.refused),
    drift.prediction.psi !== null && indexesView(drift, counted),
  ];
}

function refusedView({ rows, share, fields }) {
  const commonest = Object.keys(fields).toSorted((a, b) => fields[b] - fields[a]);
  const cause = commonest.length > 0 && `, for ${listing(commonest)}`;
  return rows > 0 && hint(`Refused: ${figure(rows)} of the latest rows (${roundPercent(share)})`, cause, ".");
}

function shiftView({ field, since, alarm }) {
  return hint(`${field} shifted at about ${moment(since)}`, alarm ? "." : ", which moves the answers little.");
}

function indexesView(drift, counted) {
  const overall = new Map([...drift.overall.fields, drift.overall.prediction].map(({ field, psi }) => [field, psi]));
  const unwatched = drift.fields.filter((entry) => entry.status === "not watched");
  const watched = drift.fields.filter((entry) => !unwatched.includes(entry));
  const largest = watched.toSorted((a, b) => b.alarm - a.alarm || b.psi - a.psi).slice(0, SHOWN_FIELDS);
  const rows = [...largest, drift.prediction].map(({ field, psi, alarm }) => ({
    label: field,
    value: Math.min(psi, 2 * drift.threshold),
    text: `${psi.toFixed(2)} (${overall.get(field).toFixed(2)})`,
    tone: alarm ? "adverse" : "muted",
  }));
  const unwatchedNames = listing(unwatched.map((entry) => entry.field));
  return [
    barChart(rows, 2 * drift.threshold),
    largest.filter((entry) => entry.status === "drift").map(shiftView),
    hint(`A stability index over ${drift.threshold} is a shift. ${counted}, and their index is in brackets.`),
    unwatched.length > 0 && hint(`Not watched, since training is no measure of them: ${unwatchedNames}.`),
  ];
}
