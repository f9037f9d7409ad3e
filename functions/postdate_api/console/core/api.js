// Calls to the API that served this page.

import { currentKey } from "./session.js";

const TIMEOUT_MS = 35_000; // API Gateway gives up at 30 s.
const MAX_PAGE_ITEMS = 200;
const MAX_PAGES = 8;

export class ApiError extends Error {
  constructor(message, status = 0, field = null) {
    super(message);
    Object.assign(this, { status, field });
  }
}

export function queryString(query) {
  const text = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return text ? `?${text}` : "";
}

/** Gives the answer's text. A `body` that is a string is JSON already. */
export async function request(method, path, { body, key = currentKey(), idempotencyKey } = {}) {
  const headers = { Authorization: `Bearer ${key}`, ...(idempotencyKey && { "Idempotency-Key": idempotencyKey }) };
  let response, text;
  try {
    response = await fetch(`v1/${path}`, {
      method,
      headers,
      body: typeof body === "object" ? JSON.stringify(body) : body,
      credentials: "omit",
      redirect: "error",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    text = await response.text();
  } catch {
    const doubt = method === "GET" ? "" : " The change may have been made all the same.";
    throw new ApiError(`Postdate did not answer. Check your connection, and that it is running.${doubt}`);
  }
  if (response.ok) return text;
  const isOurs = response.headers.get("content-type")?.includes("problem+json");
  const problem = isOurs ? JSON.parse(text) : { detail: `The server answered ${response.status}. Try again shortly.` };
  throw new ApiError(problem.detail, response.status, problem.field);
}

export const call = async (...parts) => JSON.parse(await request(...parts));
export const get = (path, query = {}) => call("GET", path + queryString(query));
export const post = (path, body = {}, options = {}) => call("POST", path, { body, ...options });

/** For `catch`, where a record may have been deleted. */
export function unlessMissing(error) {
  if (error.status === 404) return null;
  throw error;
}

/** Follows short and empty pages, for a bounded number of calls. A cursor in the result means that there is more. */
export async function collect(path, query, wanted, isEnough = () => false) {
  const items = [];
  let cursor = query.cursor;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const page = await get(path, { ...query, cursor, limit: Math.min(wanted - items.length, MAX_PAGE_ITEMS) });
    items.push(...page.items);
    cursor = page.cursor;
    if (!cursor || items.length >= wanted || isEnough(items)) break;
  }
  return { items, cursor };
}
