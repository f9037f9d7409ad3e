// Why a tenant cannot be shown, in words.

import { visible } from "../../common/format.js";
import { reach } from "../core/session.js";
import { EVERY_TENANT, keyPrefix } from "../core/tenants.js";

const MAX_QUOTED = 140;

/** Gives `{title, text}`, or null if nothing is wrong with the tenant. `error` is from a call for its status, if any. */
export function refusalOf({ tenant, isTenantMalformed }, error) {
  if (isTenantMalformed) {
    const rule = "A tenant has one name, of up to 128 letters, digits and _ : -";
    return { title: "That is not a tenant's name", text: `“${visible(tenant.slice(0, MAX_QUOTED))}” cannot be used. ${rule}` };
  }
  if (error?.code === "unknown_tenant") {
    return { title: "No such tenant", text: `There is no tenant ${tenant}. Check its spelling and case; it may have been deleted.` };
  }
  if (error?.code === "tenant_deleting") {
    return { title: "This tenant is being deleted", text: `The tenant ${tenant} is being deleted, so its data cannot be read.` };
  }
  if (error?.code !== "forbidden") return null;
  const wanted = tenant === EVERY_TENANT ? "all tenants at once" : `the tenant ${tenant}`;
  const reached = keyPrefix() === null ? `the tenant ${reach()}` : `tenants that start with ${keyPrefix()}`;
  return { title: "Beyond your key's reach", text: `Your key cannot see ${wanted}. It is for ${reached}` + (keyPrefix() === null ? "." : "") };
}
