// What an answer does not say of itself: the period that it is for, and whether real requests may get another.

import { el } from "../dom.js";
import { shown } from "../words.js";

function periodOf({ name, exposure_unit: unit }, given) {
  if (!unit) return `${name} = ${shown(given ?? 1)}`;
  if (given === null) return "one year";
  return `${shown(given)} ${Number(given) === 1 ? unit.slice(0, -1) : unit}`;
}

/** A policy's own formulas may turn its models' amounts into a price for any period. */
export function periodView(model, row) {
  const exposure = model.fields.find((field) => field.role === "exposure");
  if (!exposure) return null;
  const period = periodOf(exposure, row[exposure.name] ?? null);
  const text = model.policy ? `Its models price an exposure of ${period}.` : `For ${period}.`;
  return el("p", { class: "hint period" }, text);
}

export function canaryView(model, { canary, version: liveVersion }) {
  if (!canary) return null;
  const share = `answers ${canary.share}% of requests`;
  const text =
    model.version === canary.version
      ? `This version is a canary: it ${share}, and version ${liveVersion} the rest.`
      : `This is the answer of version ${model.version}. A canary, version ${canary.version}, ${share}.`;
  return el("p", { class: "message warning canary" }, text);
}
