// What the live version answers to the row that another version is being tried on.

import { explainRow, Refusal } from "../api.js";
import { el, small } from "../dom.js";
import { viewsOf } from "./views.js";

const side = (title, ...parts) => el("div", {}, small(title), el("div", {}, parts));

/** The live version's answer, or the error in its place. It is sent only the fields that it has. */
export function askLive(live, row) {
  const names = live.fields.map((field) => field.name);
  const cells = Object.entries(row).filter(([name]) => names.includes(name));
  return explainRow(live, Object.fromEntries(cells)).catch((error) => error);
}

export function besideLiveView(model, answer, live, outcome) {
  const hasFailed = outcome instanceof Error;
  const failure = outcome instanceof Refusal ? `It refuses this row. ${outcome.message}` : outcome.message;
  return el(
    "div",
    { class: "beside-live" },
    side(`Version ${model.version}, on show`, viewsOf(model).briefly(model, answer)),
    side(`Version ${live.version}, live`, hasFailed ? small(failure) : viewsOf(live).briefly(live, outcome)),
  );
}
