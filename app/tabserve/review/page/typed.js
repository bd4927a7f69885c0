// Notes and reasons that were typed and not yet kept. They outlast a refit, another field and a reload.

import { input } from "./parts.js";
import { change } from "./server.js";

const STORED = "typed";
const typed = JSON.parse(sessionStorage.getItem(STORED) ?? "{}");

function remember(key, words) {
  if (words === undefined) delete typed[key];
  else typed[key] = words;
  sessionStorage.setItem(STORED, JSON.stringify(typed));
}

/** `kept` is what the spec says. */
export function wordingBox(column, label, kept, placeholder) {
  const key = `${label} for ${column}`;
  const box = input(label, kept, { class: "wide", placeholder, "data-wording": key });
  if (typed[key]?.trim() === kept) remember(key, undefined);
  box.value = typed[key] ?? kept;
  box.classList.toggle("is-typed", key in typed);
  box.addEventListener("input", () => {
    remember(key, box.value === kept ? undefined : box.value);
    box.classList.toggle("is-typed", key in typed);
  });
  return box;
}

export async function keep(boxes, asked) {
  const sent = boxes.map(({ dataset, value }) => [dataset.wording, value]);
  if (await change(asked)) return;
  for (const [key, words] of sent) if (typed[key] === words) remember(key, undefined);
}

export const notKept = () => Object.keys(typed);
