// Building the page. Text only ever enters as text nodes, so a table's words cannot become markup.

export const byId = (id) => document.getElementById(id);

/** Nested lists are flattened, and what is false or empty is left out. */
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

export function el(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Leaves unchanged contents alone, so that a refresh keeps the reader's selection and is not announced. */
export function show(id, ...children) {
  const container = byId(id);
  const fresh = build(container.cloneNode(), {}, children);
  if (!container.isEqualNode(fresh)) container.replaceChildren(...fresh.childNodes);
}

export const hint = (...children) => el("p", { class: "hint" }, children);
export const small = (...children) => el("small", {}, children);
export const errorMessage = (...children) => el("p", { class: "message error" }, children);
/** A long name then wraps after an underscore, and not within a word. */
export const breakable = (name) => name.split(/(?<=_)/).map((part, index) => [index > 0 && el("wbr"), part]);
export const cssPercent = (share) => `${100 * share}%`;

/** Bars from zero for rows of `{label, value, text, tone}`. The track spans at least zero to `reach`. */
export function barChart(rows, reach = 0) {
  const values = rows.map((row) => row.value);
  const low = Math.min(0, ...values);
  const span = Math.max(reach, ...values) - low || 1;
  const items = rows.map(({ label, value, text, tone }) => {
    const left = cssPercent((Math.min(0, value) - low) / span);
    const width = cssPercent(Math.abs(value) / span);
    return el(
      "li",
      {},
      el("span", { class: "name" }, label),
      el("span", { class: "track" }, el("i", { class: tone, style: { left, width } })),
      el("span", { class: "amount" }, text),
    );
  });
  return el("ul", { class: "bars" }, items);
}

/** Lets a task tell, after waiting, whether its result is still wanted. */
export class Turns {
  #latest = 0;

  /** Ends the turn before, and returns a test of whether this one still lasts. */
  take() {
    const turn = ++this.#latest;
    return () => turn === this.#latest;
  }

  end() {
    this.#latest++;
  }
}
