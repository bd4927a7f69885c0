// Small pieces that the views share. A control's `key` brings the focus back to it after a refit.

import { el, small } from "../console/dom.js";

export const DIRECTIONS = { guess: "Guess", increasing: "Only rises", decreasing: "Only falls", free: "Free" };

export const card = (title, ...children) => el("section", { class: "card" }, el("h2", {}, title), children);
export const line = (title, ...children) => el("div", { class: "line" }, el("b", {}, title), children);
export const count = (number) => number.toLocaleString("en-US");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const fieldAddress = (name) => `#field=${encodeURIComponent(name)}`;

export function button(text, action, attributes = {}) {
  const key = attributes["aria-label"] ?? text;
  const node = el("button", { type: "button", class: "button slight", "data-key": key, ...attributes }, text);
  node.addEventListener("click", action);
  return node;
}

export function submit(text, label = text) {
  return el("button", { class: "button slight", "data-key": label, "aria-label": label }, text);
}

export function input(label, value, attributes = {}) {
  return el("input", { "aria-label": label, "data-key": label, value, autocomplete: "off", ...attributes });
}

export function form(action, attributes, ...children) {
  const node = el("form", attributes, children);
  node.addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
  return node;
}

/** One button for each of `choices`, which maps a value to its words. */
export function choice(title, choices, chosen, action) {
  const buttons = Object.entries(choices).map(([value, words]) =>
    button(words, () => action(value), { "aria-pressed": value === chosen }),
  );
  return el("div", { class: "line", role: "group", "aria-label": title }, el("b", {}, title), buttons);
}

export function table(header, rows) {
  const lines = rows.map(([name, ...cells]) => el("tr", {}, el("th", { scope: "row" }, name), cells.map((cell) => el("td", {}, cell))));
  const heading = el("tr", {}, header.map((name) => el("th", { scope: "col" }, name)));
  return el("table", {}, el("thead", {}, heading), el("tbody", {}, lines));
}

export const figureCell = (cell) => cell && [cell.text, cell.limits && [" ", small(cell.limits)]];

/** Marked where its limits leave out 1. */
export function ratioCell(cell) {
  const [low, high] = (cell?.limits ?? "").split(" to ").map(parseFloat);
  return el("span", { class: low > 1 || high < 1 ? "off" : null }, figureCell(cell));
}

export const summaryTable = ({ header, rows }, shown = figureCell) => table(header, rows.map((row) => row.map(shown)));
