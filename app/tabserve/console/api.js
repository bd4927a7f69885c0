// The public API, addressed relative to the page so that it works behind any path prefix.

export class ApiError extends Error {
  constructor(detail) {
    const problems = Array.isArray(detail) ? detail : [{ loc: [], msg: detail }];
    super(problems.map((problem) => problem.msg).join(" "));
    this.problems = problems;
  }
}

// Built from the origin, because fetch refuses an address that carries a password.
export const address = (path) => new URL(path, location.origin + location.pathname).href;
export const modelPath = (model) => `models/${encodeURIComponent(model.name)}`;
export const predictPath = (model) => `predict/${encodeURIComponent(model.name)}`;

export async function request(path, options) {
  const response = await fetch(address(path), options).catch(() => {
    throw new ApiError("The server cannot be reached.");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new ApiError(body.detail ?? `The server answered ${response.status}.`);
}

export const get = async (path) => (await request(path)).json();

/** Trial rows use the version on screen, and stay out of the drift counts. */
export async function tryRows(model, rows) {
  const route = Array.isArray(rows) ? "/batch?" : "?explain=true&";
  const path = `${predictPath(model)}${route}monitor=false&version=${model.version}`;
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(rows) };
  return (await request(path, options)).json();
}

export function curlCommand(model, row) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const parts = [`curl ${quoted(address(predictPath(model)))}`, "-H 'Content-Type: application/json'"];
  if (model.needs_key) parts.push('-H "Authorization: Bearer $TABSERVE_API_KEY"');
  return [...parts, `-d ${quoted(JSON.stringify(row))}`].join(" \\\n  ");
}
