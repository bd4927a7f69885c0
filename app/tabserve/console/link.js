// A case as the address's fragment, which no server sees: #model?version=2&vary=income&row.income=30000

const ROW = "row.";

function decoded(spelled) {
  try {
    return decodeURIComponent(spelled);
  } catch {
    return spelled;
  }
}

/** `texts` has what each control holds, by its field's name. What the address does not say is null, or empty. */
export function readCase() {
  const [name, ...rest] = location.hash.slice(1).split("?");
  const query = new URLSearchParams(rest.join("?"));
  const cells = [...query].filter(([key]) => key.startsWith(ROW));
  return {
    name: decoded(name),
    version: query.get("version") || null,
    vary: query.get("vary"),
    texts: new Map(cells.map(([key, text]) => [key.slice(ROW.length), text])),
  };
}

export function fragmentOf({ name, version, vary, texts = [] }) {
  const query = new URLSearchParams();
  if (version) query.set("version", version);
  if (vary) query.set("vary", vary);
  for (const [field, text] of texts) query.set(ROW + field, text);
  return [`#${encodeURIComponent(name)}`, String(query)].filter(Boolean).join("?");
}

/** Without a password that the page's own address may carry. */
export const linkTo = (shown) => location.origin + location.pathname + fragmentOf(shown);

/** Changes the address without a step in the browser's history. */
export function keepInAddress(changes) {
  const address = new URL(location.href);
  address.hash = fragmentOf({ ...readCase(), ...changes });
  history.replaceState(null, "", address);
}
