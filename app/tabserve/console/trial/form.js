// The form that is generated from a model's fields.

import { breakable, byId, el, show, small } from "../dom.js";
import { choices, isNumeric, rangeText, readNumber, withShortLimits } from "./fields.js";
import { shown } from "../words.js";

const ROLE_HINTS = {
  protected: "Protected: never affects the answer.",
  exposure: "Scales the prediction. 1 if left empty.",
};

const controlOf = (field) => byId(`field-${field.name}`);

function control(field) {
  const common = {
    id: `field-${field.name}`,
    "aria-describedby": `hint-${field.name} message-${field.name}`,
    "aria-required": field.required,
  };
  if (field.type === "date") {
    return el("input", { ...common, type: field.has_time ? "datetime-local" : "date", step: 1 });
  }
  if (isNumeric(field)) {
    // A text box, so that what is wrong can be explained. A phone's number pad has no minus sign.
    const canBeNegative = field.min === null || field.min < 0;
    return el("input", { ...common, inputmode: canBeNegative ? null : "decimal" });
  }
  const options = choices(field).map((choice) => el("option", { value: choice }, shown(choice)));
  if (field.open) {
    const list = `list-${field.name}`;
    return [el("input", { ...common, list }), el("datalist", { id: list }, options)];
  }
  const gap = el("option", { value: "" }, "not given");
  return el("select", common, !field.required && gap, options);
}

function hintText(field) {
  const sentences = [field.description];
  if (field.role === "input" && isNumeric(field) && field.range) sentences.push(`Trained on ${rangeText(field)}.`);
  if (field.exposure_unit) sentences.push("Scales the prediction. A year if left empty.");
  else if (!field.required) sentences.push(ROLE_HINTS[field.role] ?? "Optional.");
  return sentences.filter(Boolean).join(" ");
}

function entry(field) {
  const title = `Accepts ${withShortLimits(field, field.accepts)}`;
  return el(
    "div",
    {},
    el("label", { for: `field-${field.name}`, title }, breakable(field.name), field.unit && small(field.unit)),
    control(field),
    el("p", { id: `message-${field.name}`, class: "message" }),
    el("p", { id: `hint-${field.name}`, class: "hint" }, hintText(field)),
  );
}

/** An example as the field's control spells it. */
function exampleText(field) {
  const text = String(field.example ?? "");
  if (text === "") return text;
  if (field.type === "flag") return String(["true", "1"].includes(text.toLowerCase()));
  if (field.has_time && !text.includes(":")) return `${text}T00:00`;
  const coded = field.categories.find((category) => category.code === text);
  return coded?.label ?? text;
}

function readControl(field) {
  const { value, validity } = controlOf(field);
  const text = value.trim();
  if (validity.badInput) return { error: "Complete the date, or clear it." };
  if (text === "") return {};
  if (field.type === "flag") return { value: text === "true" };
  return isNumeric(field) ? readNumber(field, text) : { value: text };
}

/** A message is `{field, tone, text}`, where the tone is "error", "warning" or "note". */
export class Form {
  constructor(model) {
    this.fields = model.fields.filter((field) => !["ignored", "id", "control"].includes(field.role));
    byId("fields").replaceChildren(...this.fields.map(entry));
    this.fillExample();
  }

  fillExample() {
    for (const field of this.fields) controlOf(field).value = exampleText(field);
  }

  /** What each control holds, by its field's name. */
  texts() {
    return new Map(this.fields.map((field) => [field.name, controlOf(field).value]));
  }

  /** Returns the names of the texts that no control took: other fields, and choices that are not offered. */
  fill(texts) {
    const known = this.fields.filter((field) => texts.has(field.name));
    for (const field of known) controlOf(field).value = texts.get(field.name);
    const held = this.texts();
    return [...texts.keys()].filter((name) => texts.get(name) !== (held.get(name) ?? ""));
  }

  read() {
    const cells = [];
    const messages = [];
    for (const field of this.fields) {
      const { value, note, error } = readControl(field);
      if (value !== undefined) cells.push([field.name, value]);
      if (note) messages.push({ field: field.name, tone: "note", text: note });
      if (error) messages.push({ field: field.name, tone: "error", text: error });
    }
    return { row: Object.fromEntries(cells), messages };
  }

  /** Puts each message beside its field, and any other under the form. */
  showMessages(messages) {
    for (const field of this.fields) {
      const own = messages.filter((message) => message.field === field.name);
      const spans = own.map(({ tone, text }) => el("span", { class: tone }, withShortLimits(field, text), " "));
      const isInvalid = own.some((message) => message.tone === "error");
      show(`message-${field.name}`, spans);
      controlOf(field).setAttribute("aria-invalid", isInvalid);
    }
    const names = this.fields.map((field) => field.name);
    const others = messages.filter((message) => !names.includes(message.field));
    show("form-message", others.map(({ tone, text }) => el("span", { class: tone }, text, " ")));
  }
}
