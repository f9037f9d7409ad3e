// What lasts as long as the tab.

/** sessionStorage throws if the browser blocks site data. Nothing then outlasts a reload. */
export function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}
