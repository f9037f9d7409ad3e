// Calls to the API that served this page.

import { collect, queryString, request } from "../../common/http.js";
import { currentKey } from "./session.js";
import { EVERY_TENANT, isTenantGone, spelledOut } from "./tenants.js";

const CALLS_AT_ONCE = 4;

/** The calls for one tenant. It is fixed here, so what began in a tenant stays there, whatever the page shows by then. */
export function api(tenant) {
  if (!tenant) throw new Error("Choose a tenant first.");
  return callsFor(tenant);
}

/** The calls that are about the stack or the key. */
export const stack = callsFor(null);

function callsFor(tenant) {
  const text = (method, path, options) => send(method, path, { ...options, tenant });
  const call = async (...parts) => JSON.parse(await text(...parts));
  const get = (path, query = {}) => call("GET", path, { query });
  const post = (path, body = {}, options = {}) => call("POST", path, { body, ...options });
  return { text, call, get, post, collect: (...parts) => collect(get, ...parts) };
}

async function send(method, path, { tenant, query, key = currentKey(), ...options }) {
  if (method !== "GET" && tenant === EVERY_TENANT) throw new Error("Choose one tenant first.");
  const isWrite = method !== "GET" && !(options.body?.dry_run || query?.dry_run);
  const url = `v1/${path}${queryString({ tenant: spelledOut(tenant), ...query })}`;
  return request(method, url, { ...options, key, isWrite, explain });
}

function explain({ status, problem, isWrite }) {
  if (status) return problem?.detail ?? `The server answered ${status}. Try again shortly.`;
  const caveat = isWrite ? " The change may have been made all the same." : "";
  return `Postdate did not answer. Check your connection, and that it is running.${caveat}`;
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
