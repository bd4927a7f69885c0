// What the page says of models: the list of them, and the open one's heading, blend and history.

import { modelPath } from "./api.js";
import { barChart, byId, el, hint, show, small } from "./dom.js";
import { fragmentOf, readCase } from "./link.js";
import { figure, moment, percent, scoreText } from "./words.js";

const SHOWN_EVENTS = 5;
const LEARNERS = {
  rating: "a rating table, which the report shows in full",
  network: "a neural network",
  dense: "an imported neural network",
  trees: "made of boosted trees",
  linear: "a linear model",
};
const ACTIONS = { promote: "promoted", rollback: "restored by a rollback", unrecorded: "went live" };

export function listModels(entries, openName) {
  const list = byId("models");
  const hadFocus = list.contains(document.activeElement);
  const links = entries.map((entry) => {
    const href = fragmentOf({ name: entry.name });
    const attributes = { href, title: entry.title, "aria-current": entry.name === openName ? "page" : null };
    const note = entry.score ? scoreText(entry.score) : entry.version ? "Policy" : "Unavailable";
    const canary = entry.canary && small(`Canary: version ${entry.canary.version} at ${entry.canary.share}%`);
    return el("a", attributes, el("b", {}, entry.name), small(note), canary);
  });
  show("models", links);

  const open = links.find((link) => link.hasAttribute("aria-current"));
  if (!open?.isConnected) return; // the list has not changed
  list.scrollLeft = open.offsetLeft - 40;
  if (hadFocus) open.focus();
}

/** The first choice follows promotions, and any other stays with its version. */
export function listVersions(live) {
  const options = live.versions.toReversed().map((version) => {
    const isCanary = version === live.canary?.version;
    const role = version === live.version ? " (live)" : isCanary && ` (canary, ${live.canary.share}%)`;
    return el("option", { value: version }, `Version ${version}`, role);
  });
  show("versions", el("option", { value: "" }, "Follow the live version"), options);
  byId("versions").value = readCase().version ?? "";
}

function aboutModel({ score, evaluation, table, blend }) {
  const measured = scoreText(score);
  const heldOut = evaluation.held_out ? `Held-out ${measured}` : `${measured}, not known to be held out`;
  const making = [hint(evaluation.verdict), blendView(blend)];
  return { facts: [`${figure(table.rows)} rows`, heldOut], cautions: evaluation.cautions, making };
}

function aboutPolicy({ policy }) {
  const items = Object.entries(policy.models).map(([alias, { model: name, version, score }]) => {
    const link = el("a", { href: fragmentOf({ name, version }) }, `${name}, version ${version}`);
    return el("li", {}, `${alias} is `, link, " ", small(score));
  });
  const pinned = hint("It keeps these versions of its models, whichever are live.");
  const making = [hint(policy.about), hint(policy.unscorable_rows), pinned, el("ul", { class: "history" }, items)];
  return { facts: ["Policy"], cautions: [], making };
}

export function describeModel(model, live) {
  const about = model.policy ? aboutPolicy(model) : aboutModel(model);
  const version = model === live ? `Version ${model.version}` : `Version ${model.version}, not the live one`;
  const facts = [model.name, version, ...about.facts];
  document.title = `${model.title} · tabserve`;
  byId("report").href = `${modelPath(model)}/report?version=${model.version}`;
  listVersions(live);
  show("title", model.title);
  show("description", model.description);
  show("facts", facts.map((fact) => el("span", { class: "badge" }, fact)));
  show("cautions", about.cautions.map((caution) => el("p", { class: "banner warning" }, caution)));
  show("version", about.making, historyView(model.history));
}

function blendView(blend) {
  if (blend.length === 1) return hint(`It is ${LEARNERS[blend[0].learner] ?? blend[0].learner}.`);
  const rows = blend.map(({ learner, weight }) => {
    return { label: learner, value: weight, text: percent(weight), tone: "neutral" };
  });
  return [el("h3", {}, "The blend"), barChart(rows, 1)];
}

function historyView(history) {
  const latest = history.slice(-SHOWN_EVENTS).reverse();
  const items = latest.map(({ version, action, share, time, user }) => {
    const when = time && moment(time);
    const circumstances = [when, user].filter(Boolean).join(", by ");
    const happened = action === "canary" ? `given ${share}% of the traffic` : (ACTIONS[action] ?? action);
    return el("li", {}, `Version ${version} ${happened} `, small(circumstances));
  });
  return items.length > 0 && [el("h3", {}, "History"), el("ul", { class: "history" }, items)];
}
