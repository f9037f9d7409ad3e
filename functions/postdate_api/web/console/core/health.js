// Which endpoints need attention, and what their receivers last said.

import { api, loadEach } from "./api.js";
import { loadSamples } from "./samples.js";

const PAGE_ITEMS = 200;
const MAX_CHECKED = 1000; // The API cannot filter by health, so a search reads them all, this many at a time.
const MAX_RETRY_COUNTS = 20; // Each is a request of its own.
const WORST_FIRST = ["failing", "disabled", "backing_off", "paused", "last_attempt_failed", "active"];

/** A condition that is not listed is another way to hold deliveries. */
export const likeCondition = ({ condition }) => (WORST_FIRST.includes(condition) ? condition : "paused");
const rank = (endpoint) => WORST_FIRST.indexOf(likeCondition(endpoint));

/** Whether its trouble is for a customer to see to. Only the operator can end a pause. */
export const isCustomers = ({ portal, state }) => portal && state !== "paused";
const mostUrgentFirst = (a, b) => isCustomers(a) - isCustomers(b) || rank(a) - rank(b) || b.held - a.held;

/** Those that are not simply active, the most urgent first. A cursor means that more are unread. */
export async function findTroubled(tenant, { cursor, search } = {}) {
  const items = [];
  let checked = 0;
  do {
    const page = await api(tenant).get("endpoints", { cursor, search, limit: PAGE_ITEMS });
    items.push(...page.items.filter(({ condition }) => condition !== "active"));
    checked += page.items.length;
    cursor = page.cursor;
  } while (cursor && checked < MAX_CHECKED);
  return { items: items.sort(mostUrgentFirst), cursor, checked };
}

/**
 * Gives each endpoint a `failure`: its current failure, or null. Health holds no response, because not every key may see
 * one. So that comes from the failed delivery's own attempt, as the API shows it to this key.
 */
export async function withFailures(endpoints) {
  const failedAt = ({ tenant, current_failure: failure }) => ({ tenant, id: failure?.delivery_id });
  const sampleOf = await loadSamples(endpoints.map(failedAt).filter(({ id }) => id), "any");
  return endpoints.map((endpoint) => {
    const failure = endpoint.current_failure;
    const attempts = sampleOf(failedAt(endpoint))?.attempts ?? [];
    const attempt = attempts.findLast(({ outcome, status }) => outcome !== "accepted" && status === failure.status);
    return { ...endpoint, failure: failure && { ...attempt, ...failure } };
  });
}

/** Only a failure leads to a retry, so there is nothing to count for an endpoint that never had one. */
export const mayHaveRetries = ({ health }) => Boolean(health.last_failure);

/** Gives the worst few `retries`, a count of what waits to retry. Those deliveries are not among an endpoint's `held`. */
export async function withRetries(endpoints) {
  const worst = endpoints.filter(mayHaveRetries).sort((a, b) => rank(a) - rank(b)).slice(0, MAX_RETRY_COUNTS);
  // A count that fails leaves its row uncounted, which is better than no list.
  const count = ({ tenant, name }) => api(tenant).get("counts", { state: "retrying", endpoint: name }).catch(() => null);
  const counts = await loadEach(worst, count);
  return endpoints.map((endpoint) => ({ ...endpoint, retries: counts[worst.indexOf(endpoint)] }));
}
