// The API key, with its scope and tenants.

import { noteServerTime } from "../../common/clock.js";
import { withStorage } from "../../common/storage.js";

const STORED_AS = "postdate-key";
const SCOPES = ["read", "write", "admin"];

let key = withStorage((storage) => storage.getItem(STORED_AS));
let scope = "read";
let keyTenant;
let recent = [];

export const currentKey = () => key;

/** The key's `tenant`: a name, a prefix with `*`, or null for the whole stack. Undefined until a status has come. */
export const reach = () => keyTenant;

/** The tenants that have been opened with this key, latest first. */
export const recentTenants = () => recent;

export function noteTenant(tenant) {
  recent = [...new Set([tenant, ...recent])];
}

export function keepKey(accepted) {
  key = accepted;
  withStorage((storage) => storage.setItem(STORED_AS, key));
}

export function forgetKey() {
  key = null;
  keyTenant = undefined;
  recent = [];
  withStorage((storage) => storage.removeItem(STORED_AS));
}

export function noteStatus(status) {
  scope = status.scope;
  keyTenant = status.tenant ?? null;
  noteServerTime(status.now);
}

/** Returns a message if the key lacks the scope `needed`, and null if it has it. */
export function lacks(needed) {
  if (SCOPES.indexOf(scope) >= SCOPES.indexOf(needed)) return null;
  return `This needs a key with the scope ${needed}, and yours has ${scope}.`;
}
