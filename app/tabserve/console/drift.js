// How live traffic compares with the training table.

import { get, modelPath } from "./api.js";
import { bar, byId, el, figure, hint, latestOnly, problem } from "./dom.js";

const SHOWN_FIELDS = 10;

function view(drift) {
  const badge = el("span", { class: `badge ${drift.status.replaceAll(" ", "-")}` }, drift.status);
  const counted = ` ${figure(drift.rows)} rows since the server started`;
  if (drift.status === "too few rows") {
    return [hint(badge, `${counted}; drift needs ${drift.min_rows}. Rows tried in the form are not counted.`)];
  }
  const ranked = [...drift.fields].sort((a, b) => b.psi - a.psi).slice(0, SHOWN_FIELDS);
  const bars = [...ranked, drift.prediction].map(({ field, psi, status }) =>
    bar(field, 0, Math.min(1, psi / (2 * drift.threshold)), psi.toFixed(2), status === "drift" ? "down" : "muted"),
  );
  return [hint(badge, `${counted}. A stability index over ${drift.threshold} counts as drift.`), el("ul", { class: "bars" }, bars)];
}

export const showDrift = latestOnly(async (isLatest, model) => {
  const parts = await get(`${modelPath(model)}/drift`).then(view, (error) => [problem(error)]);
  if (isLatest()) byId("drift").replaceChildren(...parts);
});
