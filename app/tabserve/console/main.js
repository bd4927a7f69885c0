// The list of models, and the wiring between the page's parts.

import { answerView, reasonsView } from "./answer.js";
import { curlCommand, get, modelPath, tryRows } from "./api.js";
import { byId, el, figure, hint, latestOnly } from "./dom.js";
import { showDrift } from "./drift.js";
import { watchFiles } from "./files.js";
import { Form } from "./form.js";
import { showWhatIf } from "./what-if.js";

let model, form, last;

const scoreText = ({ score }) => `Held-out ${score.label} ${figure(score.mean)}`;
const anchor = (entry) => `#${encodeURIComponent(entry.name)}`;

const predict = latestOnly(async (isLatest, submitted = false) => {
  const row = form.row();
  byId("curl").hidden = true;
  byId("copied").textContent = "";
  try {
    const answer = await tryRows(model, row);
    if (!isLatest()) return;
    last = [model, row, answer];
    form.showMessages("warning", answer.warnings.map((warning) => [warning.field, warning.message]));
    byId("answer").replaceChildren(...answerView(model, answer));
    byId("reasons").replaceChildren(...reasonsView(answer));
    showWhatIf(...last);
    if (submitted) byId("answer").scrollIntoView({ block: "nearest" });
  } catch (error) {
    if (!isLatest()) return;
    last = null;
    form.showMessages("error", error.problems?.map((problem) => [problem.loc[1], problem.msg]) ?? [[null, error.message]]);
    byId("answer").replaceChildren(hint("There is no answer until the form is corrected."));
    if (submitted) document.querySelector("[aria-invalid=true]")?.focus();
  }
  byId("results").classList.toggle("unanswered", !last);
});

function listModels(entries, chosen) {
  const hadFocus = byId("models").contains(document.activeElement);
  const links = entries.map((entry) =>
    el(
      "a",
      { href: anchor(entry), "aria-current": entry === chosen ? "page" : null },
      el("b", {}, entry.title ?? entry.name),
      el("small", {}, entry.score ? scoreText(entry) : "Unavailable"),
    ),
  );
  byId("models").replaceChildren(...links);
  byId("models").scrollLeft = links[entries.indexOf(chosen)]?.offsetLeft - 40;
  if (hadFocus) links[entries.indexOf(chosen)]?.focus();
}

function showModel() {
  document.title = `${model.title} · tabserve`;
  byId("title").textContent = model.title;
  byId("description").textContent = model.description;
  const facts = [model.name, `Version ${model.version}`, `${figure(model.table.rows)} rows`, scoreText(model)];
  byId("facts").replaceChildren(...facts.map((fact) => el("span", { class: "badge" }, fact)));
  byId("report").href = `${modelPath(model)}/report?version=${model.version}`;
  const inputs = model.fields.filter((field) => field.role === "input");
  byId("what-if-field").replaceChildren(...inputs.map(({ name }) => el("option", { value: name }, name)));
  byId("what-if-field").value = (inputs.find(({ type }) => type === "number") ?? inputs[0]).name;
  for (const id of ["answer", "reasons", "what-if", "file-result", "drift"]) byId(id).replaceChildren();
  form = new Form(model);
  byId("model").hidden = false;
  predict();
  showDrift(model);
}

const navigate = latestOnly(async (isLatest) => {
  try {
    const { models } = await get("models");
    const chosen = models.find((entry) => anchor(entry) === location.hash) ?? models.find((entry) => entry.score) ?? models[0];
    if (!isLatest()) return;
    listModels(models, chosen);
    if (!chosen) throw new Error("There are no models yet. Train one with: tabserve train FILE --target COLUMN");
    const details = await get(modelPath(chosen));
    if (!isLatest()) return;
    model = details;
    byId("notice").textContent = chosen.error ?? "";
    showModel();
  } catch (error) {
    if (!isLatest()) return;
    byId("model").hidden = true;
    byId("notice").textContent = error.message;
  }
});

byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  predict(true);
});
// Not on leaving a text box: a message that appeared then would move the button from under the pointer.
byId("form").addEventListener("change", (event) => event.target.matches("select") && predict());
byId("reset-example").addEventListener("click", () => {
  form.fillExample();
  predict();
});
byId("copy").addEventListener("click", async () => {
  const command = curlCommand(model, form.row());
  Object.assign(byId("curl"), { textContent: command, hidden: false });
  // Browsers offer the clipboard only on HTTPS and localhost.
  const copied = await navigator.clipboard?.writeText(command).then(() => true, () => false);
  byId("copied").textContent = copied ? "Copied." : "Select the command to copy it.";
});
byId("what-if-field").addEventListener("change", () => last && showWhatIf(...last));
byId("refresh-drift").addEventListener("click", () => showDrift(model));
watchFiles(() => model);
addEventListener("hashchange", () => navigate());
navigate();
