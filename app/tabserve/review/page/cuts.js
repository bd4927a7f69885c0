// How a one-way table is cut: its edges, or its groups of levels.

import { button, form, line, submit } from "./parts.js";
import { change, complain } from "./server.js";
import { apply, typedBox } from "./typed.js";

/** "12,24,36" is three edges. "1,500" and "2,5" could each be one, so they are left whole, and refused. */
function atPlainCommas(text) {
  const parts = text.split(",");
  const isGrouped = parts.slice(1).some((part) => /^0\d/.test(part)) || /^-?\d{1,3}(,\d{3})+(\.\d+)?$/.test(text);
  const isRising = parts.every((part, place) => place === 0 || Number(part) > Number(parts[place - 1]));
  return parts.length > 2 && isRising && !isGrouped ? parts : [text];
}

/** All the edges as one line of text, which is the quickest way to move one, add one or start afresh. */
export function edgeEditor({ inputs: [name], edges, cut }) {
  const isDate = cut === "dates";
  const box = typedBox(`Edges of ${name}`, edges.join(", "), { class: "wide", placeholder: isDate ? "2020-01-01, 2023-01-01" : "25, 40, 65" });
  const send = () => {
    const texts = box.value.split(/,?\s+|,$|;/).filter(Boolean).flatMap(atPlainCommas);
    const odd = texts.find((text) => (isDate ? !/^\d{4}-\d\d-\d\d/.test(text) : !Number.isFinite(Number(text))));
    if (odd) complain(new Error(`'${odd}' is not a ${isDate ? "date such as 2024-12-31" : "plain number"}. Put a space between edges, and no comma within one.`));
    else apply(box, { kind: "bands", input: name, edges: isDate ? texts : texts.map(Number) });
  };
  return form(send, {}, line("Edges", box, submit("Apply", `Apply the edges of ${name}`)));
}

/** For the band that starts at this edge. */
export function edgeRemover({ inputs: [name], edges }, edge) {
  const remove = () => change({ kind: "bands", input: name, edges: edges.filter((each) => each !== edge) });
  return button("↑", remove, { "aria-label": `Remove the edge ${edge} of ${name}`, "data-heir": `Apply the edges of ${name}`, title: "Merge with the band above" });
}

/** `ticked` gives what the change names: the places of cells, or levels. */
export function mergeButtons(name, ticked) {
  const send = (kind) => () => change({ kind, input: name, ...ticked() });
  return [button("Merge ticked", send("merge")), button("Separate ticked", send("split"))];
}
