// Sending a table to be scored, and handing the result back as a download.

import { scoreFile } from "./api.js";
import { byId, el, errorMessage, hint, Turns } from "./dom.js";
import { figure } from "./words.js";

const CLASH = { option: "prefix", cause: "The table already has some of the columns that scoring adds." };

const turns = new Turns();
let model;
let lastDownload = "";

const showResult = (...parts) => byId("file-result").replaceChildren(...parts);

export function openFiles(opened) {
  if (opened.name !== model?.name) {
    turns.end();
    showResult();
    byId("file-details").open = false;
    byId("file-real").checked = false;
  }
  model = opened;
}

/** An option counts only while it can be seen. */
function chosenOptions() {
  if (!byId("file-details").open) return [];
  const entries = [...new FormData(byId("file-options"))];
  return entries.filter(([, value]) => value !== "");
}

function unmarkOptions() {
  for (const control of byId("file-options").elements) control.removeAttribute("aria-invalid");
}

function downloadLink(file, text) {
  // Excel reads a CSV as UTF-8 only when it starts with a byte-order mark.
  const mark = /[^\0-\x7f]/.test(text) ? "\ufeff" : "";
  URL.revokeObjectURL(lastDownload);
  lastDownload = URL.createObjectURL(new Blob([mark, text], { type: "text/csv" }));
  const stem = file.name.replace(/(\.\w+)?(\.gz)?$/i, "");
  const name = `${stem}-scored.csv`;
  return el("a", { class: "button primary", href: lastDownload, download: name }, `Download ${name}`);
}

function showScored(file, { text, version, rows, failed, unscorable, notes }) {
  const summary = `Scored ${figure(rows - failed - unscorable)} of ${figure(rows)} rows with version ${version}.`;
  const columns = [failed > 0 && "error", unscorable > 0 && "warnings"].filter(Boolean).join(" or ");
  const advice = ` The ${columns} column says what is wrong with the others.`;
  const message = columns ? el("p", { class: "message warning" }, summary, advice) : hint(summary);
  const link = downloadLink(file, text);
  showResult(message, ...(notes ? [hint(notes)] : []), link);
  link.click();
}

/** Where an option would settle the matter, points at its control. */
function showFailed(file, error) {
  const problem = error.problems?.[0];
  const context = problem?.type === "column_clash" ? CLASH : problem?.ctx;
  const control = context && byId("file-options").elements[context.option];
  const again = el("button", { class: "button" }, `Try ${file.name} again`);
  again.addEventListener("click", () => score(file));
  if (!control) return showResult(errorMessage(context?.cause ?? error.message), again);

  const name = control.labels[0].firstChild.textContent.trim();
  showResult(errorMessage(`${context.cause} Set “${name}” in the file options.`), again);
  byId("file-details").open = true;
  control.setAttribute("aria-invalid", true);
  control.focus();
}

async function score(file) {
  const isWanted = turns.take();
  unmarkOptions();
  showResult(hint(`Scoring ${file.name}…`));
  const outcome = await scoreFile(model, file, chosenOptions(), byId("file-real").checked).catch((error) => error);
  if (!isWanted()) return;
  if (outcome instanceof Error) showFailed(file, outcome);
  else showScored(file, outcome);
}

export function watchFiles() {
  const input = byId("file");
  input.addEventListener("change", () => {
    if (input.files[0]) score(input.files[0]);
    input.value = ""; // so that the same file can be chosen again
  });

  const drop = byId("drop");
  drop.addEventListener("dragover", (event) => {
    event.preventDefault();
    drop.classList.add("over");
  });
  drop.addEventListener("dragleave", () => drop.classList.remove("over"));
  drop.addEventListener("drop", (event) => {
    event.preventDefault();
    drop.classList.remove("over");
    const [file] = event.dataTransfer.files;
    if (file) score(file);
  });

  byId("file-options").addEventListener("submit", (event) => event.preventDefault());
  byId("file-details").addEventListener("toggle", () => {
    if (byId("file-details").open) return;
    byId("file-options").reset();
    unmarkOptions();
  });
}
