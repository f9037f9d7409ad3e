// A dialog whose action takes effect in one tenant.

import { openForm } from "../../common/dialog.js";
import { h } from "../../common/dom.js";
import { currentRoute, isInView } from "../core/router.js";
import { DEFAULT_TENANT } from "../core/tenants.js";

/** Even `default` is named while the page shows another tenant, or all of them. */
const needsNaming = (tenant) => tenant && (tenant !== DEFAULT_TENANT || currentRoute().tenant !== DEFAULT_TENANT);

export const inTenant = (tenant, message) => (needsNaming(tenant) ? `In ${tenant}: ${message}` : message);

/**
 * `tenant` is where the action takes effect. A dialog that was still loading when the user left that tenant does not
 * open. One that `mayFollow` does, because it is opened from a result, which stays on screen.
 */
export function openDialog({ tenant, mayFollow, ...form }) {
  if (tenant && !mayFollow && !isInView(tenant)) throw new Error(`You left the tenant ${tenant}, so nothing was done.`);
  const where = needsNaming(tenant) && h("p.where", { id: "dialog-tenant" }, "In the tenant ", h("strong", tenant));
  return openForm({ ...form, where, placed: (message) => inTenant(tenant, message) });
}
