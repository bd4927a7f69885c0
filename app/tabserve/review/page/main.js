// The frame of the review: the list of columns, the view that the address names, and what the changes did.

import { breakable, byId, cssPercent, el, hint, show, small, Turns } from "../console/dom.js";
import { figure } from "../console/words.js";
import { forgetCharts } from "./chart.js";
import { fieldView } from "./field.js";
import { missesView, openMisses } from "./findings.js";
import { fieldAddress, summaryTable } from "./parts.js";
import { questionsView } from "./questions.js";
import { startSaving } from "./saving.js";
import { ask, attempt, complain, events, overview, refresh } from "./server.js";

const turns = new Turns();
const shownField = () => new URLSearchParams(location.hash.slice(1)).get("field");

function place(address, attributes, ...children) {
  const isCurrent = address === (location.hash || "#questions");
  return el("a", { href: address, "data-key": address, "aria-current": isCurrent ? "page" : null, ...attributes }, children);
}

function showPlaces() {
  const { questions, columns } = overview;
  const counted = (address, title, count) => place(address, {}, el("span", {}, title, small(count)));
  const clear = openMisses()?.filter((each) => each.is_clear).length ?? "…";
  show("places", counted("#questions", "Questions", questions.length), counted("#missing", "What it misses", clear));

  const wanted = byId("filter").value.toLowerCase();
  const most = columns[0].importance || 1;
  const asked = new Set(questions.map((each) => each.field));
  const links = columns.filter(({ name, column }) => `${name} ${column}`.toLowerCase().includes(wanted)).map(({ name, column, importance, why }) => {
    const title = el("span", {}, el("span", {}, breakable(column)), asked.has(name) && el("b", { class: "warning", title: "Has a question" }, "?"));
    const bar = el("span", { class: "track" }, el("i", { style: { width: cssPercent(importance / most) } }));
    return place(fieldAddress(name), { class: why ? "left-out" : null }, title, why ? small(why) : bar);
  });
  show("columns", links);
  byId("no-column").hidden = links.length > 0;
}

function showFrame() {
  const { title, rows, unit, base, live, impact, done, undone } = overview;
  document.title = `${title} · review`;
  show("title", title);
  const facts = [`${rows.toLocaleString("en-US")} rows`, unit ? `Base ${figure(base, 6)}` : "A blend", live ? `Version ${live} is live` : "No live version"];
  show("facts", [...facts, overview.has_changes && "Not saved"].map((fact) => fact && el("span", { class: "badge" }, fact)));
  for (const [id, words] of [["undo", done.at(-1)], ["redo", undone[0]]]) {
    byId(id).setAttribute("aria-disabled", !words);
    byId(id).title = words ?? "";
  }
  const caveat = unit
    ? done.length > 0 && "Choices made by looking at these rows flatter the held-out scores a little."
    : "A blend is not refitted at each change. These are its newest version's figures, and saving trains the next.";
  const history = done.length > 0 && [el("h3", {}, "Changes"), el("ol", { reversed: "" }, done.toReversed().map((words, back) => el("li", { value: done.length - back }, words)))];
  const flattered = overview.questions.find(({ topic }) => topic === "Flattered scores");
  byId("side").classList.toggle("has-changes", done.length > 0);
  const remarks = overview.remarks.map((words) => el("p", { class: "message" }, words));
  const barred = overview.bar_to_going_live && el("p", { class: "message warning" }, overview.bar_to_going_live);
  show("impact", summaryTable(impact), barred, remarks, flattered ? el("p", { class: "message warning" }, flattered.text) : hint(impact.about, " ", caveat), history);
}

/** The control that had the focus keeps it. If it is gone, its heir or the view takes it, so that Tab goes on from there. */
function keepingFocus(draw) {
  const focused = document.activeElement;
  draw();
  if (focused.isConnected) return;
  const withKey = (key) => [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
  (withKey(focused.dataset.key) ?? withKey(focused.dataset.heir) ?? byId("view")).focus({ preventScroll: true });
}

/** A long table stays where it was scrolled to, so that the cell that was changed stays in sight. */
function keepingScroll(draw) {
  const tables = () => [...document.querySelectorAll(".scrolls[data-table]")];
  const places = new Map(tables().map(({ dataset, scrollLeft, scrollTop }) => [dataset.table, [scrollLeft, scrollTop]]));
  draw();
  for (const table of tables()) table.scrollTo(...(places.get(table.dataset.table) ?? [0, 0]));
}

const findingsView = () => (location.hash === "#missing" ? missesView() : [questionsView(), missesView(3)]);

let shownFindings = "";

async function showView(isChanged) {
  const name = shownField();
  if (name !== null && !isChanged) return; // what follows a refit must not wipe what is being typed
  const isLatest = turns.take();
  const field = name === null ? null : await ask("field", { name });
  const findings = JSON.stringify([location.hash, overview.revision, overview.questions, overview.misses]);
  if (!isLatest() || (!field && findings === shownFindings)) return;
  shownFindings = findings;
  keepingFocus(() => {
    forgetCharts();
    const cards = field ? fieldView(field) : findingsView();
    keepingScroll(() => byId("view").replaceChildren(...cards.flat(Infinity).filter(Boolean)));
  });
}

events.addEventListener("overview", ({ detail: { isChanged, drawing } }) => {
  keepingFocus(showPlaces);
  showFrame();
  drawing.push(showView(isChanged).catch(complain));
});

addEventListener("hashchange", async () => {
  show("notice");
  showPlaces();
  byId("columns").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  await showView(true).catch(complain);
  byId("view").focus({ preventScroll: true });
  scrollTo(0, 0);
});

addEventListener("keydown", (event) => {
  if (event.target.matches("input:not([type=checkbox]), select") || byId("saving").open) return;
  const isUndo = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z";
  const step = !event.ctrlKey && !event.metaKey && { j: 1, k: -1 }[event.key];
  if (isUndo) attempt(event.shiftKey ? "redo" : "undo");
  else if (event.key === "/") byId("filter").select();
  else if (step) {
    const links = [...document.querySelectorAll("aside nav a")];
    links[links.findIndex((link) => link.hasAttribute("aria-current")) + step]?.click();
  } else return;
  event.preventDefault();
});

byId("filter").addEventListener("input", showPlaces);
byId("filter").addEventListener("keydown", ({ key }) => {
  if (key !== "Enter") return;
  const links = [...byId("columns").children];
  const exact = links.find((link) => link.firstChild.firstChild.textContent.toLowerCase() === byId("filter").value.toLowerCase());
  byId("filter").value = "";
  (exact ?? links[0])?.click();
  showPlaces();
  byId("view").focus({ preventScroll: true });
});
for (const id of ["undo", "redo"]) byId(id).addEventListener("click", () => attempt(id));
startSaving();
refresh().catch(complain);
