// Back and Forward return to where the page was scrolled. The browser cannot do that itself, because the page's
// content arrives after it has tried.

history.scrollRestoration = "manual";

const positions = new Map(); // By history entry.
let entry = null;
let wantedPosition = null;

/** Call it before a page is loaded. It does nothing on a refresh of the same history entry. */
export function noteNavigation() {
  if (!history.state?.entry) history.replaceState({ entry: Math.random() }, "");
  if (history.state.entry === entry) return;
  positions.set(entry, wantedPosition ?? scrollY);
  entry = history.state.entry;
  wantedPosition = positions.get(entry) ?? null;
}

/** Call it once the page's content is drawn. */
export function restoreScroll() {
  if (wantedPosition !== null) scrollTo(0, wantedPosition);
  wantedPosition = null;
}
