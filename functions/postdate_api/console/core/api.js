// Calls to the API that served this page.

import { currentKey } from "./session.js";
import { EVERY_TENANT, isTenantGone, spelledOut } from "./tenants.js";

const TIMEOUT_MS = 35_000; // API Gateway gives up at 30 s.
const THROTTLED = [429, 500, 503]; // API Gateway's answers when it, or Lambda, is over a limit.
const FIRST_RETRY_MS = 250;
const RETRY_FOR_MS = 15_000; // Shorter than the function's timeout, so a call that timed out is not repeated.
const MAX_PAGE_ITEMS = 200;
const MAX_PAGES = 8;
const CALLS_AT_ONCE = 4;

export class ApiError extends Error {
  constructor(message, status = 0, field = null, code = null) {
    super(message);
    Object.assign(this, { status, field, code });
  }
}

export function queryString(query) {
  const text = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return text ? `?${text}` : "";
}

/** The calls for one tenant. It is fixed here, so what began in a tenant stays there, whatever the page shows by then. */
export function api(tenant) {
  if (!tenant) throw new Error("Choose a tenant first.");
  return callsFor(tenant);
}

/** The calls that are about the stack or the key. */
export const stack = callsFor(null);

function callsFor(tenant) {
  const text = (method, path, options) => request(method, path, { ...options, tenant });
  const call = async (...parts) => JSON.parse(await text(...parts));
  const get = (path, query = {}) => call("GET", path, { query });
  const post = (path, body = {}, options = {}) => call("POST", path, { body, ...options });
  return { text, call, get, post, collect: (...parts) => collect(get, ...parts) };
}

/**
 * Returns the response's text. A `body` that is a string is JSON already. A throttled call is tried again.
 * `onUnknownOutcome` is called for each failed try that may still have taken effect.
 */
async function request(method, path, options) {
  if (method !== "GET" && options.tenant === EVERY_TENANT) throw new Error("Choose one tenant first.");
  const giveUpAt = performance.now() + RETRY_FOR_MS;
  const isWrite = method !== "GET" && !(options.body?.dry_run || options.query?.dry_run);
  for (let delayMs = FIRST_RETRY_MS; ; delayMs *= 2) {
    const { response, text } = await send(method, path, { ...options, isWrite });
    if (response.ok) return text;
    if (response.status >= 500) options.onUnknownOutcome?.();
    const problem = response.headers.get("content-type")?.includes("problem+json") ? JSON.parse(text) : null;
    // A write that Postdate itself failed may be half done, so the user decides whether to repeat it.
    const mayRetry = THROTTLED.includes(response.status) && (!isWrite || !problem);
    if (!mayRetry || performance.now() + delayMs > giveUpAt) {
      const message = problem?.detail ?? `The server answered ${response.status}. Try again shortly.`;
      throw new ApiError(message, response.status, problem?.field, problem?.code);
    }
    // The wait is random so that calls that were throttled together do not come back together.
    await new Promise((resolve) => setTimeout(resolve, delayMs * (0.5 + Math.random() / 2)));
  }
}

async function send(method, path, options) {
  const { tenant, query, body, key = currentKey(), idempotencyKey, isWrite, onUnknownOutcome } = options;
  try {
    const response = await fetch(`v1/${path}${queryString({ tenant: spelledOut(tenant), ...query })}`, {
      method,
      headers: { Authorization: `Bearer ${key}`, ...(idempotencyKey && { "Idempotency-Key": idempotencyKey }) },
      body: typeof body === "object" ? JSON.stringify(body) : body,
      credentials: "omit",
      redirect: "error",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    return { response, text: await response.text() };
  } catch {
    onUnknownOutcome?.();
    const caveat = isWrite ? " The change may have been made all the same." : "";
    throw new ApiError(`Postdate did not answer. Check your connection, and that it is running.${caveat}`);
  }
}

/** Like `Promise.all(records.map(load))`, but a few at a time, because each call takes from Lambda's concurrency. */
export async function loadEach(records, load) {
  const loaded = [];
  for (let start = 0; start < records.length; start += CALLS_AT_ONCE) {
    loaded.push(...(await Promise.all(records.slice(start, start + CALLS_AT_ONCE).map(load))));
  }
  return loaded;
}

/** A `catch` handler that turns a 404 into null, for a record that may have been deleted. */
export function unlessMissing(error) {
  if (error.status === 404 && !isTenantGone(error)) return null;
  throw error;
}

/** The same for a row in a list of all tenants, whose whole tenant may have been deleted. */
export const unlessGone = (error) => (isTenantGone(error) ? null : unlessMissing(error));

/**
 * Reads a list until it has `wanted` items. The API may return short or empty pages, so this reads
 * several, up to MAX_PAGES. The result has a cursor if there is more to read.
 */
async function collect(get, path, query, wanted, { isEnough = () => false } = {}) {
  const items = [];
  let cursor = query.cursor;
  let order;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const page = await get(path, { ...query, cursor, limit: Math.min(wanted - items.length, MAX_PAGE_ITEMS) });
    items.push(...page.items);
    ({ cursor, order } = page);
    if (!cursor || items.length >= wanted || isEnough(items, order)) break;
  }
  return { items, cursor, order };
}
