// What needs attention in the other tenants. An alarm is about the whole stack, but a page is about one tenant.

import { api, stack } from "./api.js";
import { findTroubled, isCustomers } from "./health.js";
import { DEFAULT_TENANT, EVERY_TENANT, isStackWide } from "./tenants.js";

const seesOthers = (tenant) => isStackWide() && tenant !== EVERY_TENANT;
const NOTHING = { count: 0, tenants: [], customers: 0, isPartial: false };
const UNCHECKED = { ...NOTHING, hasFailed: true };

export const tenantOfCause = ({ selector }) => selector.tenant ?? DEFAULT_TENANT;
export const sumOf = (causes) => causes.reduce((soFar, { count }) => soFar + count, 0);

/**
 * Gives `{count, tenants, customers, isPartial, hasFailed}`. Those of portal endpoints are counted in `customers` only.
 * `status` is the page's own, or a promise of it.
 */
export async function deadElsewhere(tenant, status) {
  if (!seesOthers(tenant)) return NOTHING;
  try {
    const own = (await status).dead_letters;
    if ((await stack.get("status")).dead_letters <= own) return NOTHING; // Cheaper than counting causes.
    const { items, total, capped } = await api(EVERY_TENANT).get("counts", { state: "dead", by: "cause" });
    const others = items.filter((cause) => tenantOfCause(cause) !== tenant);
    const ours = others.filter(({ portal }) => !portal);
    const [count, isPartial] = [sumOf(ours), capped || sumOf(items) < total];
    return { count, tenants: ours.map(tenantOfCause), customers: sumOf(others) - count, isPartial };
  } catch {
    return UNCHECKED;
  }
}

/** Gives the same as `deadElsewhere`, and `isBad` if one of them is failing or disabled. */
export async function troubledElsewhere(tenant) {
  if (!seesOthers(tenant)) return NOTHING;
  try {
    const { items, cursor } = await findTroubled(EVERY_TENANT);
    const others = items.filter((endpoint) => endpoint.tenant !== tenant);
    const ours = others.filter((endpoint) => !isCustomers(endpoint));
    const isBad = ours.some(({ condition }) => ["failing", "disabled"].includes(condition));
    const tenants = ours.map((endpoint) => endpoint.tenant);
    return { count: ours.length, tenants, customers: others.length - ours.length, isPartial: Boolean(cursor), isBad };
  } catch {
    return UNCHECKED;
  }
}

/** The tenant whose list shows the stack's oldest delivery in a state: this one if it can, or else all of them. */
export async function tenantToSeeOldest(tenant, state) {
  if (!seesOthers(tenant)) return tenant;
  const { items: [oldest], cursor } = await api(EVERY_TENANT).collect("deliveries", { state }, 1);
  return (oldest ? oldest.tenant === tenant : !cursor) ? tenant : EVERY_TENANT;
}
