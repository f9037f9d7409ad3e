// The current page, its tenant and its filters. They are all in the URL's hash, so that any view can be shared as a link.

import { queryString } from "../../common/http.js";
import { refresh } from "../../common/refreshing.js";
import { EVERY_TENANT, hasOneTenant, homeTenant, spelledOut } from "./tenants.js";

export const NAME = /^[A-Za-z0-9_:-]{1,128}$/;

// From the first part of the path to the section's list page and, if it has one, its page for a single record.
const PAGES = new Map([
  ["", ["overview"]],
  ["deliveries", ["deliveries", "delivery"]],
  ["endpoints", ["endpoints", "endpoint"]],
  ["schedules", ["schedules", "schedule"]],
]);

const partsOfHash = () => location.hash.match(/^#?\/?([^?]*)(.*)/).slice(1);

/** Its `tenant` is null if the address names none and the key has several. It is not among `parameters` or `query`. */
export function currentRoute() {
  const [path, search] = partsOfHash();
  const [section, ...rest] = path.replace(/\/$/, "").split("/");
  const name = rest[0]?.replace(/%3A/gi, ":");
  // The name goes into an API path, so it is checked: otherwise a crafted link could call another route.
  const page = (name === undefined || NAME.test(name)) && PAGES.get(section)?.[rest.length];
  const parameters = new URLSearchParams(search); // Unlike `query`, it keeps a name that is given twice.
  const tenant = parameters.has("tenant") ? parameters.getAll("tenant").join() : homeTenant();
  const isTenantMalformed = tenant !== null && tenant !== EVERY_TENANT && !NAME.test(tenant);
  parameters.delete("tenant");
  const query = Object.fromEntries(parameters);
  return { section, name, page: page || "missing", tenant, isTenantMalformed, parameters, query };
}

/** A link stays in the page's tenant, even an unusable one, unless `query` names another. */
export function href(path, { tenant = currentRoute().tenant, ...query } = {}) {
  const named = spelledOut(tenant);
  if (named === null) return `#/${path}${queryString(query)}`;
  return `#/${path}?${new URLSearchParams({ tenant: named })}${queryString(query).replace("?", "&")}`;
}

/**
 * Puts the tenant in the hash where it is only implied, so that the address means the same to any key. That is a key's
 * only tenant, or one that was written before the hash, as the API takes it.
 */
export function spellOutTenant() {
  const [path, search] = partsOfHash();
  const parameters = new URLSearchParams(search);
  const address = new URL(location);
  const implied = address.searchParams.getAll("tenant");
  if (!implied.length && !parameters.has("tenant") && hasOneTenant()) implied.push(homeTenant());
  if (!implied.length) return;
  for (const tenant of implied) if (!parameters.has("tenant", tenant)) parameters.append("tenant", tenant);
  address.searchParams.delete("tenant");
  address.hash = `#/${path}?${parameters}`;
  history.replaceState(history.state, "", address);
}

/** Whether the page on screen shows this tenant's data. */
export const isInView = (tenant) => [tenant, EVERY_TENANT].includes(currentRoute().tenant);

export function go(path, query) {
  if (location.hash === href(path, query)) refresh();
  else location.hash = href(path, query);
}
