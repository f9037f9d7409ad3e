// Requests to the API, and reading its lists.

const TIMEOUT_MS = 35_000; // API Gateway gives up at 30 s.
const THROTTLED = [429, 500, 503]; // API Gateway's answers when it, or Lambda, is over a limit.
const FIRST_RETRY_MS = 250;
const RETRY_FOR_MS = 15_000; // Shorter than the function's timeout, so a call that timed out is not repeated.
const MAX_PAGE_ITEMS = 200;
const MAX_PAGES = 8;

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

/**
 * Returns the response's text. A `body` that is a string is JSON already. A throttled call is tried again.
 *
 * `explain({status, problem, isWrite})` words a failure, whose status is 0 if no answer came.
 * `onUnknownOutcome` is called for each failed try that may still have taken effect. With `atMostOnce`, none follows it.
 */
export async function request(method, url, options) {
  const { isWrite, atMostOnce, explain, onUnknownOutcome } = options;
  const giveUpAt = performance.now() + RETRY_FOR_MS;
  for (let delayMs = FIRST_RETRY_MS; ; delayMs *= 2) {
    const { ok, status, text, problem } = await exchange(method, url, options);
    if (ok) return text;
    const isUnknown = status === 0 || status >= 500;
    if (isUnknown) onUnknownOutcome?.();
    // A write that the API itself failed may be half done, so the user decides whether to repeat it.
    const mayRetry = THROTTLED.includes(status) && !(isWrite && problem) && !(atMostOnce && isUnknown);
    if (!mayRetry || performance.now() + delayMs > giveUpAt) {
      throw new ApiError(explain({ status, problem, isWrite }), status, problem?.field, problem?.code);
    }
    // The wait is random so that calls that were throttled together do not come back together.
    await new Promise((resolve) => setTimeout(resolve, delayMs * (0.5 + Math.random() / 2)));
  }
}

async function exchange(method, url, { key, body, idempotencyKey }) {
  try {
    const response = await fetch(url, {
      method,
      headers: { Authorization: `Bearer ${key}`, ...(idempotencyKey && { "Idempotency-Key": idempotencyKey }) },
      body: typeof body === "object" ? JSON.stringify(body) : body,
      credentials: "omit",
      redirect: "error",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const text = await response.text();
    const problem = response.headers.get("content-type")?.includes("problem+json") ? JSON.parse(text) : null;
    return { ok: response.ok, status: response.status, text, problem };
  } catch {
    return { ok: false, status: 0 };
  }
}

/**
 * Reads a list until it has `wanted` items. The API may return short or empty pages, so this reads
 * several, up to `maxPages`. The result has a cursor if there is more to read.
 */
export async function collect(get, path, query, wanted, { isEnough = () => false, maxPages = MAX_PAGES } = {}) {
  const items = [];
  let cursor = query.cursor;
  let order;
  for (let pages = 0; pages < maxPages; pages++) {
    const page = await get(path, { ...query, cursor, limit: Math.min(wanted - items.length, MAX_PAGE_ITEMS) });
    items.push(...page.items);
    ({ cursor, order } = page);
    if (!cursor || items.length >= wanted || isEnough(items, order)) break;
  }
  return { items, cursor, order };
}
