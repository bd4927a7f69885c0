// The public API, addressed relative to the page so that it works behind any path prefix.

const LOOKUP_SECONDS = 5;
const TRIAL_SECONDS = 20;
const PROXY_FAILURES = [502, 503, 504];

/** The server found fault with what it was sent. */
export class Refusal extends Error {
  constructor(problems) {
    super(problems.map((problem) => problem.msg).join(" "));
    this.problems = problems;
  }
}

/** Any other failure: nothing that was typed is to blame. */
export class Failure extends Error {
  constructor(message, status = null) {
    super(message);
    this.status = status;
  }
}

// Built from the origin, because fetch refuses an address that carries a password.
const address = (path) => new URL(path, location.origin + location.pathname).href;

export const modelPath = (model) => `models/${encodeURIComponent(model.name)}`;
const predictPath = (model) => `predict/${encodeURIComponent(model.name)}`;

function errorOf(status, text) {
  if (status === 401) return new Failure("The API key is not accepted. Reload the page to give one.", status);
  const detail = detailOf(text);
  if (Array.isArray(detail)) return new Refusal(detail);
  if (detail) return new Failure(detail, status);
  if (PROXY_FAILURES.includes(status)) return new Failure(`The proxy cannot reach the server (${status}).`, status);
  if (status === 413) return new Failure("The proxy refuses a request of this size (413).", status);
  return new Failure(`The server answered with status ${status}.`, status);
}

function detailOf(text) {
  try {
    return JSON.parse(text).detail;
  } catch {
    return null; // a proxy's own error page
  }
}

async function request(path, options) {
  let response, text;
  try {
    response = await fetch(address(path), options);
    text = await response.text();
  } catch {
    const isLate = options.signal?.aborted;
    throw new Failure(isLate ? "The server is not answering." : "The server cannot be reached.");
  }
  if (!response.ok) throw errorOf(response.status, text);
  return { text, headers: response.headers };
}

export async function get(path) {
  const signal = AbortSignal.timeout(1000 * LOOKUP_SECONDS);
  const { text } = await request(path, { signal, cache: "no-store" });
  return JSON.parse(text);
}

export const describe = (model, version) => get(`${modelPath(model)}?${new URLSearchParams({ version })}`);

/** Trial rows use the version on screen, and stay out of the drift counts. */
function trialPath(model, route, explain) {
  const query = new URLSearchParams({ version: model.version, monitor: false, explain });
  return `${predictPath(model)}${route}?${query}`;
}

async function trial(model, route, body, explain) {
  const { text } = await request(trialPath(model, route, explain), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(1000 * TRIAL_SECONDS),
  });
  return JSON.parse(text);
}

export const explainRow = (model, row) => trial(model, "", row, true);

export async function answerRows(model, rows) {
  const batch = await trial(model, "/batch", rows, false);
  return batch.predictions;
}

export async function scoreFile(model, file, options, areDecisions) {
  const body = new FormData();
  body.append("file", file);
  const query = new URLSearchParams([...options, ["version", model.version], ["monitor", areDecisions]]);
  const { text, headers } = await request(`${predictPath(model)}/batch?${query}`, { method: "POST", body });
  return {
    text,
    version: headers.get("X-Model-Version"),
    rows: Number(headers.get("X-Rows")),
    failed: Number(headers.get("X-Rows-Failed")),
    unscorable: Number(headers.get("X-Rows-Unscorable")),
    notes: decodeURIComponent(headers.get("X-Notes") ?? ""),
  };
}

const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curlCommand(model, row) {
  const url = address(trialPath(model, "", true));
  const lines = [`curl ${shellQuoted(url)}`, "-H 'Content-Type: application/json'"];
  if (model.needs_key) lines.push('-H "Authorization: Bearer $TABSERVE_API_KEY"');
  lines.push(`-d ${shellQuoted(JSON.stringify(row))}`);
  return lines.join(" \\\n  ");
}
