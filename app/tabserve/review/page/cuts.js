// How a one-way table is cut: its edges, or its groups of levels.

import { el, hint, small, Turns } from "../console/dom.js";
import { button, form, input, line, submit } from "./parts.js";
import { ask, change, complain } from "./server.js";

/** All the edges as one line of text, which is the quickest way to move one, add one or start afresh. */
export function edgeEditor({ inputs: [name], edges, cut }) {
  const isDate = cut === "dates";
  const box = input(`Edges of ${name}`, edges.join(", "), { class: "wide", placeholder: isDate ? "2020-01-01, 2023-01-01" : "25, 40, 65" });
  const send = () => {
    const texts = box.value.split(/,?\s+|,$|;/).filter(Boolean); // a bare comma may be within a number
    const odd = texts.find((text) => (isDate ? !/^\d{4}-\d\d-\d\d/.test(text) : !Number.isFinite(Number(text))));
    if (odd) complain(new Error(`'${odd}' is not a ${isDate ? "date such as 2024-12-31" : "plain number"}. Put a space between edges.`));
    else change({ kind: "bands", input: name, edges: isDate ? texts : texts.map(Number) });
  };
  return form(send, {}, line("Edges", box, submit("Apply", `Apply the edges of ${name}`)));
}

/** For the band that starts at this edge. */
export function edgeRemover({ inputs: [name], edges }, edge) {
  const remove = () => change({ kind: "bands", input: name, edges: edges.filter((each) => each !== edge) });
  return button("↑", remove, { "aria-label": `Remove the edge ${edge} of ${name}`, title: "Merge with the band above" });
}

/** `ticked` gives what the change names: the places of cells, or levels. */
export function mergeButtons(name, ticked) {
  const send = (kind) => () => change({ kind, input: name, ...ticked() });
  return [button("Merge ticked", send("merge")), button("Separate ticked", send("split"))];
}

/** For a field with too many levels to list. Ticks outlast a search. */
export function levelFinder({ inputs: [name] }) {
  const [chosen, turns] = [new Set(), new Turns()];
  const box = input(`Find a level of ${name}`, "", { type: "search", class: "wide", placeholder: "Find a level" });
  const [found, count] = [el("div", { class: "line" }), hint()];
  const tick = ({ level, group }) => {
    const check = input(`Level ${level}`, null, { type: "checkbox", checked: chosen.has(level) ? "" : null });
    check.addEventListener("change", () => {
      chosen[check.checked ? "add" : "delete"](level);
      count.textContent = chosen.size ? `Ticked: ${[...chosen].join(", ")}` : "";
    });
    return el("label", { class: "badge" }, check, " ", level, small(group));
  };
  box.addEventListener("input", async () => {
    const isLatest = turns.take();
    const levels = box.value ? await ask("levels", { name, find: box.value }).catch(complain) : [];
    if (isLatest() && levels) found.replaceChildren(...levels.map(tick), box.value && !levels.length ? "No level has that." : "");
  });
  return [line("Levels", box, mergeButtons(name, () => ({ levels: [...chosen] }))), found, count];
}
