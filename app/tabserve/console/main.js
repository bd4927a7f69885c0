// Keeping the page in step with its address and with the server.

import { describeModel, listModels, listVersions } from "./about.js";
import { describe, Failure, get, modelPath } from "./api.js";
import { byId, hint, show, Turns } from "./dom.js";
import { driftView } from "./drift.js";
import { openFiles, watchFiles } from "./files.js";
import { fragmentOf, keepInAddress, readCase } from "./link.js";
import { openTrial, retryTrial, watchForm } from "./trial/trial.js";

const REFRESH_MS = 3000;

const turns = new Turns();
let refreshTimer;
/** The model on the page, or the last one that was. */
let model = null;
/** The live version of that model. */
let live = null;
/** Whether the address has been changed from outside since the page last followed it. */
let isNewCase = false;

const wantedName = () => readCase().name;

/** An address without a model gets one, so that a model trained later cannot take over the page. */
function settleAddress(entries) {
  const first = entries.find((entry) => entry.version) ?? entries[0];
  if (first && !wantedName()) keepInAddress({ name: first.name });
}

/** Why there is nothing to open, if so. */
function obstacle(entries, entry) {
  if (entries.length === 0) return "There are no models yet. Train one with: tabserve train FILE --target COLUMN";
  if (!entry) return `This server has no model named “${wantedName()}”. Choose one from the list.`;
  return entry.version ? null : entry.error;
}

function closeModel() {
  byId("model").hidden = true;
  document.title = "tabserve";
  show("news");
}

function openModel(opened, nowLive) {
  const isReplacement = live?.name === nowLive.name && live.version !== nowLive.version;
  const news = `Version ${nowLive.version} is now live in place of version ${live?.version}`;
  model = opened;
  live = nowLive;
  isNewCase = false;
  byId("model").hidden = false;
  show("news", isReplacement && [news, model === live ? ", and the page shows it." : "."]);
  show("drift");
  describeModel(model, live);
  openFiles(model);
  openTrial(model, live);
}

/** The version that the address names, or else the live one, and then the live one. */
async function wantedVersions(entry) {
  const { version } = readCase();
  const nowLive = await describe(entry, entry.version);
  if (version === null || version === String(nowLive.version)) return [nowLive, nowLive];
  const isStored = nowLive.versions.map(String).includes(version);
  if (!isStored) throw new Failure(`The model “${entry.name}” has no version “${version}”.`, 404);
  return [await describe(entry, version), nowLive];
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

  const isOpen = !byId("model").hidden && live.name === entry.name && live.version === entry.version;
  const hasSameCanary = JSON.stringify(live?.canary) === JSON.stringify(entry.canary);
  if (isOpen && hasSameCanary && !isNewCase) {
    retryTrial();
  } else {
    const versions = await wantedVersions(entry);
    if (!isWanted()) return;
    openModel(...versions);
  }
  show("notice", entry.error);

  const watched = entry.canary ? [model.version, entry.version, entry.canary.version] : [model.version];
  const requests = [...new Set(watched)].map((version) => get(`${modelPath(model)}/drift?version=${version}`));
  const drifts = await Promise.all(requests);
  if (isWanted()) show("drift", driftView(drifts));
}

async function refresh() {
  clearTimeout(refreshTimer);
  const isWanted = turns.take();
  try {
    await catchUp(isWanted);
  } catch (error) {
    if (!isWanted()) return;
    if (isNewCase || model?.name !== wantedName()) closeModel();
    show("drift", hint("Unknown until the server answers."));
    // Asking again would only repeat the browser's prompt for the key.
    if (error.status === 401) return show("notice", error.message);
    const isMissing = error.status === 404;
    const advice = isMissing ? " Choose a model from the list." : " The page keeps trying, and will carry on by itself.";
    show("notice", error.message, advice);
  }
  if (isWanted() && !document.hidden) refreshTimer = setTimeout(refresh, REFRESH_MS);
}

/** One comes back to the window after training a version. The next refresh reports any failure. */
async function refreshVersions() {
  const asked = live;
  const details = asked && (await describe(asked, asked.version).catch(() => null));
  if (details && live === asked) listVersions(details);
}

watchForm();
watchFiles();
byId("versions").addEventListener("change", (event) => {
  location.hash = fragmentOf({ ...readCase(), version: event.target.value });
});
// The open model's link names no row, so following it would put the example in place of what was typed.
byId("models").addEventListener("click", (event) => {
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
  const isOpen = event.target.closest("a[aria-current]") && !byId("model").hidden;
  if (isOpen && !opensElsewhere) event.preventDefault();
});
addEventListener("focus", refreshVersions);
addEventListener("hashchange", () => {
  isNewCase = true;
  refresh();
});
document.addEventListener("visibilitychange", () => {
  if (!document.hidden) refresh();
});
refresh();
