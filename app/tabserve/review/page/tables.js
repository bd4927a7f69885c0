// A field's tables: the chart, the cells with their counts, and the controls that change them.

import { el, hint, small } from "../console/dom.js";
import { figure } from "../console/words.js";
import { effectChart } from "./chart.js";
import { edgeEditor, edgeRemover, mergeButtons } from "./cuts.js";
import { button, card, count, counted, form, input, line, ratioCell, submit, table } from "./parts.js";
import { change, overview } from "./server.js";
import { apply, typedBox } from "./typed.js";

const fitted = (cell) => (cell.fitted === null ? "" : figure(cell.fitted));

function valueForm(name, cell, place) {
  const fix = (value) => apply(box, { kind: "fix", table: name, cell: place, value });
  const about = `${name} ${cell.label}`;
  const box = typedBox(`Value of ${about}`, String(cell.fitted), { type: "number", step: "any", required: "", class: cell.fixed ? "short is-fixed" : "short" });
  const free = cell.fixed && button("Free", () => fix(null), { "aria-label": `Free ${about}`, "data-heir": `Fix ${about}` });
  return form(() => fix(Number(box.value)), {}, free, box, submit("Fix", `Fix ${about}`));
}

function limitsText({ fixed, limits }, unit) {
  const shown = (limit) => (unit === "points" ? String(Math.round(limit)) : figure(limit, 3));
  return fixed ?? limits?.map(shown).join(" to ");
}

/** `title` gives a cell's heading, and `value` what stands for its fitted value. */
function cellTable({ name, cells, unit }, title, value) {
  const rows = cells.map((cell, place) => [
    title(cell, place),
    overview.has_exposure ? [figure(cell.exposure), small(counted(cell.rows, "row"))] : count(cell.rows),
    [cell.actual, cell.events !== null && small(`${figure(cell.events)} in all`)],
    ratioCell(cell.ratio),
    [value(cell, place), small(limitsText(cell, unit))],
  ]);
  const header = ["Cell", overview.has_exposure ? "Exposure" : "Rows", "Actual", "Actual / expected", `Fitted ${unit}`];
  const about = cells.some((cell) => cell.actual) && hint(`Actual is ${overview.outcome}. The small ranges are 95% limits.`);
  return [el("div", { class: "scrolls cells", "data-table": name }, table(header, rows)), about];
}

function oneWay(shown) {
  const { name, cells, cut, is_table: isTable } = shown;
  const ticks = cells.map((cell) => cut === "levels" && input(`Tick ${cell.label}`, null, { type: "checkbox" }));
  const ticked = () => ({ cells: [...ticks.keys()].filter((place) => ticks[place].checked) });
  const title = (cell, place) =>
    ticks[place] ? el("label", {}, ticks[place], " ", cell.label) : [cell.label.replace(" to below ", " to <"), cell.edge !== undefined && edgeRemover(shown, cell.edge)];
  return card(
    isTable ? `The table of ${name}` : `By ${name}`,
    effectChart(shown, overview),
    shown.edges && edgeEditor(shown),
    shown.finer && finerRanges(shown.finer),
    cut === "lookup" && hint("Nothing observed is shown: these outcomes formed the groups, so they would exaggerate them. Fixing or freeing one group does so to all."),
    shown.days_from && hint(`The bands are in days from ${shown.days_from}, so -365 is a year before it.`),
    cut === "levels" && line("Levels", mergeButtons(shown.inputs[0], ticked)),
    cellTable(shown, title, isTable ? (cell, place) => valueForm(name, cell, place) : fitted),
  );
}

let isFinerOpen = false; // it stays open from one refit or field to the next

function finerRanges(shown) {
  const summary = el("summary", { "data-key": "Look within the bands" }, "Look within the bands");
  const details = el("details", { class: "finer", open: isFinerOpen ? "" : null }, summary, effectChart(shown, overview));
  details.addEventListener("toggle", () => (isFinerOpen = details.open));
  return details;
}

function twoWay({ name, inputs, sides: [down, across], cells }) {
  const rows = down.map((label, row) => [
    label,
    ...across.map((_, column) => {
      const place = row * across.length + column;
      const cell = cells[place];
      return [valueForm(name, cell, place), small(counted(cell.rows, "row"), cell.ratio && `, A/E ${cell.ratio.text}`)];
    }),
  ]);
  const drop = button("Drop", () => change({ kind: "pair", inputs, is_used: false }), { "aria-label": `Drop ${name}` });
  return card(
    [`The table of ${name}`, drop],
    el("div", { class: "scrolls cells", "data-table": name }, table([inputs.join(" ↓, ") + " →", ...across], rows)),
    cells.length === 1 && hint("The rows show no interaction of these fields, so its cells have merged into one."),
    hint("Fixing one cell of a two-way table fixes the others as they stand, and freeing one frees all."),
  );
}

export const tableCard = (shown) => (shown.inputs.length === 1 ? oneWay(shown) : twoWay(shown));
