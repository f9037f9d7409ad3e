// When a page is loaded again.

const EVENT = "page:refresh";
const AFTER_CHANGE_MS = [1000, 2000, 4000]; // Refresh sooner after an action, whose effect usually shows in seconds.
const IDLE_MS = 10 * 60_000; // Each refresh is billed, so an unused tab stops refreshing.

/** Asks for the page to be loaded again, after a change. */
export const refresh = () => dispatchEvent(new Event(EVENT));

/** `show` loads the page, and sets the next refresh with `after`. `warn` gets the reason that refreshing has paused. */
export function keepFresh(show, warn) {
  let timer = null;
  let quickRefreshesMs = [];
  let activeAt = Date.now();
  let isPaused = false;

  function showUnlessIdle() {
    isPaused = document.hidden || Date.now() - activeAt > IDLE_MS;
    if (!isPaused) show();
    else if (!document.hidden) warn("Refreshing is paused while you are away.");
  }

  function noteActivity() {
    activeAt = Date.now();
    if (isPaused) showUnlessIdle();
  }

  addEventListener(EVENT, () => {
    quickRefreshesMs = [...AFTER_CHANGE_MS];
    show();
  });
  for (const type of ["pointermove", "pointerdown", "keydown", "visibilitychange"]) {
    document.addEventListener(type, noteActivity);
  }
  return {
    after(waitMs) {
      timer = setTimeout(showUnlessIdle, quickRefreshesMs.shift() ?? waitMs);
    },
    stop() {
      clearTimeout(timer);
      isPaused = false;
    },
  };
}
