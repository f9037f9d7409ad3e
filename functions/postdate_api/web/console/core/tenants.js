// Tenants' names, and which of them the key reaches.

import { reach } from "./session.js";

export const DEFAULT_TENANT = "default";
export const EVERY_TENANT = "*";

export const isStackWide = () => reach() === null;

/** What every name within the key's reach starts with, if the key is for a prefix. Otherwise null. */
export const keyPrefix = () => (reach()?.endsWith("*") ? reach().slice(0, -1) : null);

/** The tenant of an address that names none. Null for a prefix key, which has to name one. */
export function homeTenant() {
  if (isStackWide()) return DEFAULT_TENANT;
  return keyPrefix() === null ? reach() ?? null : null;
}

export const hasOneTenant = () => !isStackWide() && homeTenant() !== null;

/** The tenant as a link or a call gives it. Only `default` may be left out, and only by a key to which that means the same. */
export const spelledOut = (tenant) => (tenant === DEFAULT_TENANT && isStackWide() ? null : tenant);

export const tenantLabel = (tenant) => (tenant === EVERY_TENANT ? "All tenants" : tenant);

/** A path of the API, for the user to call. */
export function pathIn(tenant, path) {
  const name = tenant === EVERY_TENANT ? "TENANT" : spelledOut(tenant);
  return name ? `${path}?tenant=${name}` : path;
}

/** Whether an error says that the call's tenant is gone, or going. */
export const isTenantGone = ({ code }) => ["unknown_tenant", "tenant_deleting"].includes(code);
