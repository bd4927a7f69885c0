// Keeping the page in step with its address and with the server.

import { anchorOf, describeModel, listModels } from "./about.js";
import { get, modelPath } from "./api.js";
import { byId, hint, show, Turns } from "./dom.js";
import { driftView } from "./drift.js";
import { openFiles, watchFiles } from "./files.js";
import { openTrial, retryTrial, watchForm } from "./trial.js";

const REFRESH_MS = 3000;

const turns = new Turns();
let refreshTimer;
/** The model on the page, or the last one that was. */
let model = null;

function wantedName() {
  const spelled = location.hash.slice(1);
  try {
    return decodeURIComponent(spelled);
  } catch {
    return spelled;
  }
}

/** An address without a model gets one, so that a model trained later cannot take over the page. */
function settleAddress(entries) {
  const first = entries.find((entry) => entry.score) ?? entries[0];
  if (!first || wantedName()) return;
  const address = new URL(location.href);
  address.hash = anchorOf(first.name);
  history.replaceState(null, "", address);
}

/** Why there is nothing to open, if so. */
function obstacle(entries, entry) {
  if (entries.length === 0) return "There are no models yet. Train one with: tabserve train FILE --target COLUMN";
  if (!entry) return `This server has no model named “${wantedName()}”. Choose one from the list.`;
  return entry.score ? null : entry.error;
}

function closeModel() {
  byId("model").hidden = true;
  document.title = "tabserve";
  show("news");
}

function openModel(opened) {
  const isReplacement = model?.name === opened.name && model.version !== opened.version;
  const news = `Version ${opened.version} is now live in place of version ${model?.version}, and the page shows it.`;
  model = opened;
  byId("model").hidden = false;
  show("news", isReplacement && news);
  show("drift");
  describeModel(model);
  openFiles(model);
  openTrial(model);
}

async function catchUp(isWanted) {
  const { models: entries } = await get("models");
  if (!isWanted()) return;
  settleAddress(entries);
  const entry = entries.find(({ name }) => name === wantedName());
  listModels(entries, entry?.name);
  const reason = obstacle(entries, entry);
  if (reason) {
    closeModel();
    show("notice", reason);
    return;
  }

  const isOpen = !byId("model").hidden && model.name === entry.name && model.version === entry.version;
  if (isOpen) {
    retryTrial();
  } else {
    const details = await get(modelPath(entry));
    if (!isWanted()) return;
    openModel(details);
  }
  show("notice", entry.error);

  const drift = await get(`${modelPath(model)}/drift?version=${model.version}`);
  if (isWanted()) show("drift", driftView(drift));
}

async function refresh() {
  clearTimeout(refreshTimer);
  const isWanted = turns.take();
  try {
    await catchUp(isWanted);
  } catch (error) {
    if (!isWanted()) return;
    if (model?.name !== wantedName()) closeModel();
    show("drift", hint("Unknown until the server answers."));
    // Asking again would only repeat the browser's prompt for the key.
    if (error.status === 401) return show("notice", error.message);
    show("notice", error.message, " The page keeps trying, and will carry on by itself.");
  }
  if (isWanted() && !document.hidden) refreshTimer = setTimeout(refresh, REFRESH_MS);
}

watchForm();
watchFiles();
addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", () => {
  if (!document.hidden) refresh();
});
refresh();
