// Sending a table to be scored, and handing the result back as a download.

import { predictPath, request } from "./api.js";
import { byId, el, figure, hint, latestOnly, problem } from "./dom.js";

let lastDownload = "";

async function scored(model, file) {
  const options = [...new FormData(byId("file-options"))].filter(([, value]) => value);
  const body = new FormData();
  body.append("file", file);
  const response = await request(`${predictPath(model)}/batch?${new URLSearchParams(options)}`, { method: "POST", body });
  const text = await response.text();
  // Excel reads a CSV as UTF-8 only when it starts with a byte-order mark.
  const blob = new Blob([/[^\0-\x7f]/.test(text) ? "\ufeff" : "", text], { type: "text/csv" });
  const [rows, failed] = ["X-Rows", "X-Rows-Failed"].map((name) => Number(response.headers.get(name)));
  return { blob, rows, failed };
}

const score = latestOnly(async (isLatest, model, file) => {
  const result = byId("file-result");
  result.replaceChildren(hint(`Scoring ${file.name}…`));
  try {
    const { blob, rows, failed } = await scored(model, file);
    if (!isLatest()) return;
    URL.revokeObjectURL(lastDownload);
    lastDownload = URL.createObjectURL(blob);
    const name = `${file.name.replace(/(\.\w+)?(\.gz)?$/i, "")}-scored.csv`;
    const link = el("a", { class: "button primary", href: lastDownload, download: name }, `Download ${name}`);
    const summary = `Scored ${figure(rows - failed)} of ${figure(rows)} rows with ${model.name}.`;
    const advice = failed ? " The error column says what is wrong with the others." : "";
    result.replaceChildren(el("p", { class: failed ? "message warning" : "hint" }, summary, advice), link);
    link.click();
  } catch (error) {
    if (isLatest()) result.replaceChildren(problem(error));
  }
});

export function watchFiles(currentModel) {
  const [drop, input] = [byId("drop"), byId("file")];
  input.addEventListener("change", () => {
    if (input.files[0]) score(currentModel(), input.files[0]);
    input.value = ""; // so that the same file can be chosen again
  });
  byId("file-options").addEventListener("submit", (event) => event.preventDefault());
  for (const type of ["dragover", "dragleave", "drop"]) {
    drop.addEventListener(type, (event) => {
      event.preventDefault();
      drop.classList.toggle("over", type === "dragover");
      if (type === "drop" && event.dataTransfer.files[0]) score(currentModel(), event.dataTransfer.files[0]);
    });
  }
}
