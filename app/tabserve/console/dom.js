// Building the page. Text only ever enters as text nodes, so a table's words cannot become markup.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const hint = (...children) => el("p", { class: "hint" }, ...children);
export const problem = (error) => el("p", { class: "message error" }, error.message);

export function figure(number, digits = 4) {
  const whole = Math.abs(number) >= 10 ** (digits - 1);
  return number.toLocaleString("en-US", whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits });
}

export function percent(share) {
  if (share > 0.9995 || share < 0.0005) return share > 0.5 ? ">99.9%" : "<0.1%";
  return `${(100 * share).toFixed(1)}%`;
}

export function shown(value) {
  if (value === null) return "not given";
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "number" && Math.abs(value) >= 10000 ? figure(value, 6) : String(value);
}

/** One row of a bar chart. `from` and `to` are shares of the track's width. */
export function bar(label, from, to, text, kind = "") {
  const style = { left: `${100 * Math.min(from, to)}%`, width: `${100 * Math.abs(to - from)}%` };
  const track = el("span", { class: "track" }, el("i", { class: kind, style }));
  return el("li", {}, el("span", { class: "name" }, label), track, el("span", { class: "amount" }, text));
}

/** Wraps a task so that it can tell, after waiting, whether a later run has started. */
export function latestOnly(task) {
  let runs = 0;
  return (...values) => {
    const run = ++runs;
    return task(() => run === runs, ...values);
  };
}
