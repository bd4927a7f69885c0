// Values, edges, notes and reasons that were typed and not yet kept. They outlast a refit, another field and a reload.

import { input } from "./parts.js";
import { change } from "./server.js";

const STORED = "typed";
const typed = JSON.parse(sessionStorage.getItem(STORED) ?? "{}");

function remember(key, words) {
  if (words === undefined) delete typed[key];
  else typed[key] = words;
  sessionStorage.setItem(STORED, JSON.stringify(typed));
}

/** `kept` is what the model has. */
export function typedBox(label, kept, attributes, key = label) {
  const box = input(label, kept, { ...attributes, "data-typed": key });
  if (typed[key]?.trim() === kept) remember(key, undefined);
  box.value = typed[key] ?? kept;
  box.classList.toggle("is-typed", key in typed);
  box.addEventListener("input", () => {
    remember(key, box.value === kept ? undefined : box.value);
    box.classList.toggle("is-typed", key in typed);
  });
  return box;
}

export const wordingBox = (column, label, kept, placeholder) => typedBox(label, kept, { class: "wide", placeholder }, `${label} for ${column}`);

/** For a figure, which comes back in the model's own spelling. */
export async function apply({ dataset, value }, asked) {
  remember(dataset.typed, undefined);
  if (await change(asked)) remember(dataset.typed, value);
}

export async function keep(boxes, asked) {
  const sent = boxes.map(({ dataset, value }) => [dataset.typed, value]);
  if (await change(asked)) return;
  for (const [key, words] of sent) if (typed[key] === words) remember(key, undefined);
}

export const notKept = () => Object.keys(typed);
