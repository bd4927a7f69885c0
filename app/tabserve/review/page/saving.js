// Saving: the change to the spec, the training, and the command that makes its version live.

import { byId, el, errorMessage, hint, show } from "../console/dom.js";
import { summaryTable } from "./parts.js";
import { act, ask, complain, events, overview } from "./server.js";
import { notKept } from "./typed.js";

const TONES = { "+": "added", "-": "removed" };
let shownRevision = null; // only what was shown is saved, whatever another tab has done since

async function open() {
  shownRevision = overview.revision;
  const lines = await ask("difference");
  const shown = lines.map((line) => el("span", { class: TONES[line[0]] }, `${line}\n`));
  const unkept = notKept().length > 0 && el("p", { class: "message warning" }, `Typed but not kept, so not saved: ${notKept().join("; ")}.`);
  const barred = overview.bar_to_going_live && el("p", { class: "message warning" }, overview.bar_to_going_live);
  show("difference", unkept, barred, lines.length ? el("pre", { tabindex: 0, "aria-label": "The change to the spec" }, shown) : hint("The spec stays as it is."));
  show("outcome");
  showOutcome();
  if (!byId("saving").open) byId("saving").showModal();
  byId(byId("confirm").hidden ? "close" : "confirm").focus();
}

function stored({ version, notes, movement, command }) {
  return [
    el("p", {}, el("b", {}, `Stored version ${version}. It is not live.`)),
    command && [el("p", {}, "To make it live:"), el("pre", { id: "command" }, command)],
    notes.map((note) => el("p", { class: "message" }, note)),
    movement.map((table) => [el("h3", {}, table.title), hint(table.about), table.rows.length > 0 && summaryTable(table)]),
  ];
}

function showOutcome() {
  const { saving } = overview;
  byId("confirm").hidden = Boolean(saving && !saving.error);
  byId("saving").classList.toggle("is-stored", Boolean(saving?.version));
  if (!saving) return;
  if (saving.stage) show("outcome", el("p", {}, saving.stage), el("progress", { value: saving.share, "aria-label": "Training" }));
  else show("outcome", saving.error ? errorMessage(saving.error) : stored(saving));
}

export function startSaving() {
  byId("save").addEventListener("click", () => open().catch(complain));
  byId("close").addEventListener("click", () => byId("saving").close());
  byId("confirm").addEventListener("click", async () => {
    const error = await act("save", { revision: shownRevision });
    if (error) show("outcome", errorMessage(error.message));
    else byId("close").focus();
  });
  events.addEventListener("overview", showOutcome);
  events.addEventListener("overview", () => overview.saving?.stage && open().catch(complain), { once: true });
}
