// How a one-way table is cut: its edges, or its groups of levels.

import { el, hint, small, Turns } from "../console/dom.js";
import { button, form, input, line, submit } from "./parts.js";
import { ask, change, complain } from "./server.js";

export function edgeEditor({ inputs: [name], edges, cut }) {
  const isDate = cut === "dates";
  const kind = isDate ? { placeholder: "YYYY-MM-DD", size: 10 } : { type: "number", step: "any", class: "short" };
  const boxes = [...edges.map((edge, place) => input(`Edge ${place + 1} of ${name}`, edge, kind)), input(`New edge of ${name}`, "", { placeholder: "add", ...kind })];
  const send = (without) => {
    const texts = boxes.filter((box) => box !== without && box.value.trim()).map((box) => box.value.trim());
    change({ kind: "bands", input: name, edges: isDate ? texts : texts.map(Number) });
  };
  const shown = boxes.map((box, place) => {
    const remove = place < edges.length && button("×", () => send(box), { "aria-label": `Remove edge ${place + 1} of ${name}` });
    return el("span", { class: "edge" }, box, remove);
  });
  return form(send, {}, line("Edges", shown, submit("Apply", `Apply the edges of ${name}`)));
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
