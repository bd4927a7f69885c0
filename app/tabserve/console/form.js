// The form that is generated from a model's fields.

import { byId, el, shown } from "./dom.js";

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

const isNumeric = (field) => field.type === "number" || field.type === "integer";

export function choices(field) {
  if (field.type === "flag") return [true, false];
  return field.type === "category" ? field.categories.map((category) => category.label) : null;
}

function control(field) {
  const id = `field-${field.name}`;
  const common = { id, "aria-describedby": `hint-${field.name} message-${field.name}`, "aria-required": field.required };
  const options = choices(field)?.map((choice) => el("option", { value: choice }, shown(choice)));
  if (options && field.open) {
    return [el("input", { ...common, list: `list-${field.name}` }), el("datalist", { id: `list-${field.name}` }, options)];
  }
  if (options) return el("select", common, !field.required && el("option", { value: "" }, "not given"), options);
  if (field.type === "date") return el("input", { ...common, type: field.has_time ? "datetime-local" : "date", step: 1 });
  // A text box, so that the server explains what is wrong. A phone's number pad has no minus sign.
  return el("input", { ...common, inputmode: (field.min ?? -1) >= 0 ? "decimal" : null, autocomplete: "off" });
}

function hintText(field) {
  const rounded = (limit) => shown(Number(limit.toPrecision(5)));
  const range = isNumeric(field) && field.range && `Trained on ${field.range.map(rounded).join(" to ")}.`;
  const role = field.role === "protected" ? "Protected: never affects the answer." : !field.required && "Optional.";
  return [field.description, range, role].filter(Boolean).join(" ");
}

export class Form {
  constructor(model) {
    this.example = new Map(Object.entries(model.example));
    this.fields = model.fields.filter((field) => field.role !== "ignored");
    const rows = this.fields.map((field) =>
      el(
        "div",
        {},
        el("label", { for: `field-${field.name}`, title: `Accepts ${field.accepts}` }, field.name, field.unit && el("small", {}, field.unit)),
        control(field),
        el("p", { id: `message-${field.name}`, class: "message" }),
        el("p", { id: `hint-${field.name}`, class: "hint" }, hintText(field)),
      ),
    );
    byId("fields").replaceChildren(...rows);
    this.fillExample();
  }

  fillExample() {
    for (const field of this.fields) {
      let value = this.example.get(field.name) ?? "";
      if (field.type === "flag" && value !== "") value = ["true", "1"].includes(String(value).toLowerCase());
      if (field.has_time && value.length === 10) value += "T00:00";
      value = field.categories.find((category) => category.code === String(value))?.label ?? value;
      byId(`field-${field.name}`).value = value;
    }
  }

  row() {
    const entries = this.fields.map((field) => [field, byId(`field-${field.name}`).value.trim()]);
    const typed = (field, text) => {
      if (field.type === "flag") return text === "true";
      return isNumeric(field) && NUMBER.test(text) && Number.isFinite(Number(text)) ? Number(text) : text;
    };
    return Object.fromEntries(entries.filter(([, text]) => text).map(([field, text]) => [field.name, typed(field, text)]));
  }

  /** Puts each `[field name, text]` beside its field, and any other under the form. */
  showMessages(kind, messages) {
    for (const { name } of this.fields) {
      const text = messages.filter(([field]) => field === name).map(([, message]) => message).join(" ");
      Object.assign(byId(`message-${name}`), { textContent: text, className: `message ${kind}` });
      byId(`field-${name}`).setAttribute("aria-invalid", Boolean(text) && kind === "error");
    }
    const others = messages.filter(([name]) => !this.fields.some((field) => field.name === name));
    byId("form-error").textContent = others.map(([, message]) => message).join(" ");
  }
}
