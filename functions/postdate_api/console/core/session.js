// The API key, its scope and tenants, and the difference between the server's clock and the browser's.

const STORED_AS = "postdate-key";
const SCOPES = ["read", "write", "admin"];

let key = withStorage((storage) => storage.getItem(STORED_AS));
let scope = "read";
let keyTenant;
let recent = [];
let serverAheadMs = 0;

/** sessionStorage throws if the browser blocks site data. The key is then kept only until the page is reloaded. */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

export const currentKey = () => key;

/** The key's `tenant`: a name, a prefix with `*`, or null for the whole stack. Undefined until a status has come. */
export const reach = () => keyTenant;

/** The tenants that have been opened with this key, latest first. */
export const recentTenants = () => recent;

export function noteTenant(tenant) {
  recent = [...new Set([tenant, ...recent])];
}

/** The server's time. Local mode's clock may be far ahead of the browser's. */
export const now = () => Date.now() + serverAheadMs;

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
  serverAheadMs = Date.parse(status.now) - Date.now();
}

/** Returns a message if the key lacks the scope `needed`, and null if it has it. */
export function lacks(needed) {
  if (SCOPES.indexOf(scope) >= SCOPES.indexOf(needed)) return null;
  return `This needs a key with the scope ${needed}, and yours has ${scope}.`;
}
