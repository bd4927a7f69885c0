// A field's tables: the chart, the cells with their counts, and the controls that change them.

import { el, hint, small } from "../console/dom.js";
import { figure } from "../console/words.js";
import { effectChart } from "./chart.js";
import { edgeEditor, edgeRemover, levelFinder, mergeButtons } from "./cuts.js";
import { button, card, form, input, line, ratioCell, submit, table } from "./parts.js";
import { change, overview } from "./server.js";

const count = (number) => number.toLocaleString("en-US");
const optional = (value) => (value === null ? "" : figure(value));

function valueForm(name, cell, place) {
  const fix = (value) => change({ kind: "fix", table: name, cell: place, value });
  const about = `${name} ${cell.label}`;
  const box = input(`Value of ${about}`, cell.fitted, { type: "number", step: "any", required: "", class: cell.fixed ? "short is-fixed" : "short" });
  const free = cell.fixed && button("Free", () => fix(null), { "aria-label": `Free ${about}` });
  return form(() => fix(Number(box.value)), {}, free, box, submit("Fix", `Fix ${about}`));
}

function oneWay(shown) {
  const { name, cells, cut, unit, is_table: isTable } = shown;
  const ticks = cells.map((cell) => cut === "levels" && input(`Tick ${cell.label}`, null, { type: "checkbox" }));
  const ticked = () => ({ cells: [...ticks.keys()].filter((place) => ticks[place].checked) });
  const rows = cells.map((cell, place) => [
    ticks[place] ? el("label", {}, ticks[place], " ", cell.label) : [cell.label.replace(" to below ", " to <"), cell.edge !== undefined && edgeRemover(shown, cell.edge)],
    count(cell.rows),
    ...(overview.has_exposure ? [figure(cell.exposure)] : []),
    ratioCell(cell.ratio),
    small(cell.fixed ?? cell.limits?.map((limit) => figure(limit, 3)).join(" to ")),
    isTable ? valueForm(name, cell, place) : optional(cell.fitted),
  ]);
  const header = ["Cell", "Rows", ...(overview.has_exposure ? ["Exposure"] : []), "Actual / expected", isTable ? "Limits" : "", `Fitted ${unit}`];
  return card(
    isTable ? `The table of ${name}` : `By ${name}`,
    effectChart(shown, overview),
    shown.edges && edgeEditor(shown),
    cut === "lookup" && [levelFinder(shown), isTable && hint("Nothing observed is shown: these outcomes formed the groups, so they would exaggerate them.")],
    cut === "levels" && line("Levels", mergeButtons(shown.inputs[0], ticked)),
    el("div", { class: "scrolls" }, table(header, rows)),
  );
}

function twoWay({ name, inputs, sides: [down, across], cells }) {
  const rows = down.map((label, row) => [
    label,
    ...across.map((_, column) => {
      const place = row * across.length + column;
      const cell = cells[place];
      return [valueForm(name, cell, place), small(`${count(cell.rows)} ${cell.rows === 1 ? "row" : "rows"}`, cell.ratio && `, A/E ${cell.ratio.text}`)];
    }),
  ]);
  const drop = button("Drop", () => change({ kind: "pair", inputs, is_used: false }), { "aria-label": `Drop ${name}` });
  return card(
    [`The table of ${name}`, drop],
    el("div", { class: "scrolls" }, table([inputs.join(" ↓, ") + " →", ...across], rows)),
    hint("Fixing one cell of a two-way table fixes the others as they stand."),
  );
}

export const tableCard = (shown) => (shown.inputs.length === 1 ? oneWay(shown) : twoWay(shown));
