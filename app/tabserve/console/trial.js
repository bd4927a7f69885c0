// Trying a row. What is on show either belongs to the form as it stands, or is marked as out of date.

import { answerView, headline } from "./answer.js";
import { curlCommand, explainRow, Refusal } from "./api.js";
import { byId, errorMessage, hint, show, small, Turns } from "./dom.js";
import { Form } from "./form.js";
import { reasonsView } from "./reasons.js";
import { listFields, whatIfView } from "./what-if.js";

const TYPING_PAUSE_MS = 500;

const answerTurns = new Turns();
const whatIfTurns = new Turns();
let model, form, typingTimer;
/** The row and the answer on show, while they are the form's. */
let current = null;
/** What to do again once the server is back. */
let retry = null;

/** Another version of the same model keeps what was typed. */
export function openTrial(opened) {
  const isSameModel = model?.name === opened.name;
  const texts = isSameModel ? form.texts() : new Map();
  const focusedId = document.activeElement.id;
  model = opened;
  form = new Form(model);
  form.fill(texts);
  hideCurl();
  listFields(model, isSameModel ? byId("what-if-field").value : null);
  showNoAnswer(hint("Waiting for the server…"));
  if (isSameModel && focusedId) byId(focusedId)?.focus({ preventScroll: true });
  predict();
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

function showAnswer(row, answer, notes) {
  const warnings = answer.warnings.map(({ field, message }) => ({ field, tone: "warning", text: message }));
  current = { row, answer };
  setState("current");
  form.showMessages([...notes, ...warnings]);
  show("answer", answerView(model, answer));
  show("peek-answer", headline(model, answer), warnings.length > 0 && small("with a warning"));
  show("reasons", reasonsView(model, answer));
  showWhatIf();
}

async function predict() {
  outdate();
  const isWanted = answerTurns.take();
  const { row, messages } = form.read();
  if (messages.some((message) => message.tone === "error")) return showFaults(messages);

  const outcome = await explainRow(model, row).catch((error) => error);
  if (!isWanted()) return;
  if (outcome instanceof Refusal) {
    const errors = outcome.problems.map(({ loc, msg }) => ({ field: loc[1], tone: "error", text: msg }));
    showFaults([...messages, ...errors]);
  } else if (outcome instanceof Error) {
    form.showMessages(messages);
    showNoAnswer(errorMessage(outcome.message, " The page will ask again by itself."));
    retry = predict;
  } else {
    showAnswer(row, outcome, messages);
  }
}

async function showWhatIf() {
  if (!current) return;
  const isWanted = whatIfTurns.take();
  retry = null;
  byId("what-if").setAttribute("aria-busy", true);
  const outcome = await whatIfView(model, current.row, current.answer).catch((error) => error);
  if (!isWanted()) return;
  const hasFailed = outcome instanceof Error;
  if (hasFailed && !(outcome instanceof Refusal)) retry = showWhatIf;
  byId("what-if").setAttribute("aria-busy", false);
  show("what-if", hasFailed ? errorMessage(outcome.message) : outcome);
}

function hideCurl() {
  byId("curl").hidden = true;
  show("copied");
}

async function copyCurl() {
  const { row, messages } = form.read();
  if (messages.some((message) => message.tone === "error")) return predict();
  const command = curlCommand(model, row);
  byId("curl").hidden = false;
  show("curl", command);
  const keyAdvice = model.needs_key && " Set TABSERVE_API_KEY to your key before you run it.";
  try {
    await navigator.clipboard.writeText(command);
    show("copied", "Copied.", keyAdvice);
  } catch {
    // Browsers offer the clipboard only on HTTPS and localhost.
    show("copied", "Select the command to copy it.", keyAdvice);
  }
}

export function watchForm() {
  byId("form").addEventListener("input", (event) => {
    hideCurl();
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
    hideCurl();
    form.fillExample();
    predict();
  });
  byId("copy").addEventListener("click", copyCurl);
  byId("what-if-field").addEventListener("change", showWhatIf);

  // A bar at the foot of the window repeats the answer while its card is out of view.
  const observer = new IntersectionObserver((changes) => {
    byId("peek").hidden = changes.at(-1).isIntersecting;
  }, { threshold: 1 });
  observer.observe(byId("answer-top"));
  byId("peek").addEventListener("click", () => byId("results").firstElementChild.scrollIntoView());
}
