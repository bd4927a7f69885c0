// Trying a row. What is on show either belongs to the form as it stands, or is marked as out of date.

import { answerRows, curlCommand, explainRow, Refusal } from "../api.js";
import { byId, errorMessage, hint, show, small, Turns } from "../dom.js";
import { keepInAddress, linkTo, readCase } from "../link.js";
import { listing } from "../words.js";
import { askLive, besideLiveView } from "./beside-live.js";
import { canaryView, periodView } from "./context.js";
import { Form } from "./form.js";
import { viewsOf } from "./views.js";
import { listFields } from "./what-if.js";

const TYPING_PAUSE_MS = 500;

const answerTurns = new Turns();
const whatIfTurns = new Turns();
let model, live, form, typingTimer;
/** The row and the answer on show, while they are the form's. */
let current = null;
/** What to do again once the server is back. */
let retry = null;

/** The form takes the row of the address, so another version keeps what was typed. */
export function openTrial(opened, nowLive) {
  const { texts, vary } = readCase();
  const focusedId = model?.name === opened.name && document.activeElement.id;
  model = opened;
  live = nowLive;
  form = new Form(model);
  hideCopy();
  fillFromAddress(texts);
  listFields(model, vary);
  showNoAnswer(hint("Waiting for the server…"));
  if (focusedId) byId(focusedId)?.focus({ preventScroll: true });
  predict();
}

/** Says where the form differs from the address, since the answer is then to another row. */
function fillFromAddress(texts) {
  const unused = form.fill(texts);
  const unsaid = [...form.texts()].filter(([name, text]) => text && !texts.has(name)).map(([name]) => name);
  show(
    "differences",
    unused.length > 0 && `This version does not take the link's ${listing(unused)}. `,
    texts.size > 0 && unsaid.length > 0 && `The link has no ${listing(unsaid)}, so the example stands in.`,
  );
}

/** Once the row is changed, what was said or copied of it no longer holds. */
function changeRow(texts) {
  keepInAddress({ texts });
  hideCopy();
  show("differences");
}

export function retryTrial() {
  retry?.();
}

/** "current", "stale" or "none". */
function setState(state) {
  byId("model").dataset.answer = state;
  byId("results").setAttribute("aria-busy", state === "stale");
}

function outdate() {
  clearTimeout(typingTimer);
  answerTurns.end();
  whatIfTurns.end();
  current = null;
  retry = null;
  if (byId("model").dataset.answer === "current") setState("stale");
}

function showNoAnswer(explanation) {
  setState("none");
  show("answer", explanation);
  show("peek-answer", small(explanation.textContent));
  show("reasons");
  show("what-if");
}

function showFaults(messages) {
  form.showMessages(messages);
  showNoAnswer(hint("There is no answer until the form is corrected."));
}

function showAnswer(row, answer, liveOutcome, notes) {
  const warnings = answer.warnings.map(({ field, message }) => ({ field, tone: "warning", text: message }));
  const { answerView, headline, reasonsView } = viewsOf(model);
  current = { row, answer };
  setState("current");
  form.showMessages([...notes, ...warnings]);
  const [prediction, ...details] = answerView(model, answer);
  const besideLive = liveOutcome && besideLiveView(model, answer, live, liveOutcome);
  show("answer", prediction, periodView(model, row), canaryView(model, live), details, besideLive);
  show("peek-answer", headline(model, answer), warnings.length > 0 && small("with a warning"));
  show("reasons", reasonsView(model, answer));
  showWhatIf();
}

async function predict() {
  outdate();
  const isWanted = answerTurns.take();
  const { row, messages } = form.read();
  if (messages.some((message) => message.tone === "error")) return showFaults(messages);

  const [outcome, liveOutcome] = await Promise.all([
    explainRow(model, row).catch((error) => error),
    model !== live && askLive(live, row),
  ]);
  if (!isWanted()) return;
  if (outcome instanceof Refusal) {
    const errors = outcome.problems.map(({ loc, msg }) => ({ field: loc[1], tone: "error", text: msg }));
    showFaults([...messages, ...errors]);
  } else if (outcome instanceof Error) {
    form.showMessages(messages);
    showNoAnswer(errorMessage(outcome.message, " The page will ask again by itself."));
    retry = predict;
  } else {
    showAnswer(row, outcome, liveOutcome, messages);
  }
}

function askWhatIf({ row, answer }) {
  const field = model.fields.find(({ name }) => name === byId("what-if-field").value);
  const answersAt = (values) => answerRows(model, values.map((value) => ({ ...row, [field.name]: value })));
  return viewsOf(model).whatIfView(model, answer, field, row[field.name], answersAt);
}

async function showWhatIf() {
  if (!current) return;
  const isWanted = whatIfTurns.take();
  retry = null;
  byId("what-if").setAttribute("aria-busy", true);
  const outcome = await askWhatIf(current).catch((error) => error);
  if (!isWanted()) return;
  const hasFailed = outcome instanceof Error;
  if (hasFailed && !(outcome instanceof Refusal)) retry = showWhatIf;
  byId("what-if").setAttribute("aria-busy", false);
  show("what-if", hasFailed ? errorMessage(outcome.message) : outcome);
}

function hideCopy() {
  byId("copy-text").hidden = true;
  show("copied");
}

async function copy(text, advice) {
  byId("copy-text").hidden = false;
  show("copy-text", text);
  try {
    await navigator.clipboard.writeText(text);
    show("copied", "Copied.", advice);
  } catch {
    // Browsers offer the clipboard only on HTTPS and localhost.
    show("copied", "Select the text to copy it.", advice);
  }
}

function copyCurl() {
  const { row, messages } = form.read();
  if (messages.some((message) => message.tone === "error")) return predict();
  copy(curlCommand(model, row), model.needs_key && " Set TABSERVE_API_KEY to your key before you run it.");
}

/** It names the version, so that it shows the same case after a promotion. */
function copyLink() {
  const shown = { name: model.name, version: model.version, vary: byId("what-if-field").value, texts: form.texts() };
  copy(linkTo(shown), " Whoever has the link can read this row.");
}

export function watchForm() {
  byId("form").addEventListener("input", (event) => {
    changeRow(form.texts());
    outdate();
    const isTyping = event.target.matches("input");
    typingTimer = setTimeout(predict, isTyping ? TYPING_PAUSE_MS : 0);
  });
  byId("form").addEventListener("submit", async (event) => {
    event.preventDefault();
    await predict();
    byId("form").querySelector("[aria-invalid=true]")?.focus();
  });
  byId("reset-example").addEventListener("click", () => {
    changeRow(new Map());
    form.fillExample();
    predict();
  });
  byId("copy-curl").addEventListener("click", copyCurl);
  byId("copy-link").addEventListener("click", copyLink);
  byId("what-if-field").addEventListener("change", (event) => {
    keepInAddress({ vary: event.target.value });
    hideCopy();
    showWhatIf();
  });

  // A bar at the foot of the window repeats the answer while its card is out of view.
  const observer = new IntersectionObserver((changes) => {
    byId("peek").hidden = changes.at(-1).isIntersecting;
  }, { threshold: 1 });
  observer.observe(byId("answer-top"));
  byId("peek").addEventListener("click", () => byId("results").firstElementChild.scrollIntoView());
}
