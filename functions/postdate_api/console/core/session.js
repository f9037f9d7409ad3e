// The key, and what the server last said about it and about the time.

const STORED_AS = "postdate-key";
const SCOPES = ["read", "write", "admin"];

let key = stored((storage) => storage.getItem(STORED_AS));
let scope = "read";
let aheadMs = 0;

/** A browser that blocks site data throws here. The key then lasts until the page is reloaded. */
function stored(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

export const currentKey = () => key;

/** The server's time. Local mode's clock may be far ahead of the browser's. */
export const now = () => Date.now() + aheadMs;

export function keepKey(accepted) {
  key = accepted;
  stored((storage) => storage.setItem(STORED_AS, key));
}

export function forgetKey() {
  key = null;
  stored((storage) => storage.removeItem(STORED_AS));
}

export function noteStatus(status) {
  scope = status.scope;
  aheadMs = Date.parse(status.now) - Date.now();
}

/** Why the key may not do something, or null if it may. */
export function lacks(needed) {
  if (SCOPES.indexOf(scope) >= SCOPES.indexOf(needed)) return null;
  return `This needs a key with the scope ${needed}, and yours has ${scope}.`;
}
