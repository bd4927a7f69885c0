// Finding, ticking and merging the levels of a field that has too many to list.

import { el, hint, small, Turns } from "../console/dom.js";
import { mergeButtons } from "./cuts.js";
import { button, card, count, counted, input, line } from "./parts.js";
import { ask, complain } from "./server.js";

const MOST_LISTED = 30;
const MOST_NAMED = 10;
const NONE = "No level has that. One that is too rare to be named in the spec counts as “(other)”.";
const searches = new Map(); // a field's search outlasts a refit, so that one sees where its levels went

/** Ticks outlast a search. */
export function levelFinder(name) {
  const [chosen, turns] = [new Set(), new Turns()];
  const box = input(`Find a level of ${name}`, searches.get(name), { type: "search", class: "wide", placeholder: "The start of a name, or a group" });
  const [found, ticked] = [el("div"), el("div", { class: "line", role: "status" })];
  const find = (most) => ask("levels", { name, find: box.value, most });

  function showTicked() {
    const names = [...chosen].slice(0, MOST_NAMED).join(", ") + (chosen.size > MOST_NAMED ? ", …" : "");
    const untick = button("Untick all", () => setTicks([...chosen], false));
    ticked.replaceChildren(...(chosen.size ? [small(`${count(chosen.size)} ticked: ${names}`), untick] : []));
  }

  function setTicks(levels, isTicked) {
    for (const level of levels) chosen[isTicked ? "add" : "delete"](level);
    for (const check of found.querySelectorAll("input")) check.checked = chosen.has(check.value);
    showTicked();
  }

  function tick({ level, group, rows }) {
    const check = input(`Level ${level}`, level, { type: "checkbox", checked: chosen.has(level) ? "" : null });
    check.addEventListener("change", () => setTicks([level], check.checked));
    return el("label", { class: "badge" }, check, " ", level, " ", small(`${group}, ${counted(rows, "row")}`));
  }

  function listed({ count: total, levels }) {
    if (!total) return [hint(NONE)];
    const tickAll = () => find(total).then((all) => setTicks(all.levels.map(({ level }) => level), true), complain);
    const about = `${counted(total, "level")} found${total > levels.length ? `. These are the first ${levels.length}` : ""}.`;
    return [el("div", { class: "line" }, small(about), button("Tick all found", tickAll)), el("div", { class: "line" }, levels.map(tick))];
  }

  async function search() {
    const isLatest = turns.take();
    searches.set(name, box.value);
    const answer = box.value.trim() && (await find(MOST_LISTED).catch(complain));
    if (isLatest()) found.replaceChildren(...(answer ? listed(answer) : []));
  }

  box.addEventListener("input", search);
  search();
  return card("Its levels", line("Find", box, mergeButtons(name, () => ({ levels: [...chosen] }))), found, ticked);
}
