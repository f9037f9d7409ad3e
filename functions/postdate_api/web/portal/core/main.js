// Loads the page that the URL's hash names, and refreshes it.
// A page is a module that exports `title(data)`, `load(route)` and `render(data, route)`.
// It may also export `refreshMs(data)`, to set its own refresh interval.

import { closeDialog } from "../../common/dialog.js";
import { h, keepingFocus, patch } from "../../common/dom.js";
import { keepFresh } from "../../common/refreshing.js";
import { noteNavigation, restoreScroll } from "../../common/scroll.js";
import { clearToasts } from "../../common/toast.js";
import { skeleton, staleWarning } from "../../common/widgets.js";
import * as delivery from "../pages/delivery.js";
import * as endpoint from "../pages/endpoint.js";
import * as endpoints from "../pages/endpoints.js";
import * as verify from "../pages/verify.js";
import { failure, frame, noLink, siteTitle } from "../ui/frame.js";
import { hideSecret } from "../ui/secret.js";
import { get } from "./api.js";
import { currentLink, currentToken, noteLink, takeToken } from "./link.js";
import { currentRoute } from "./router.js";

const PAGES = { delivery, endpoint, endpoints, verify };
const REFRESH_MS = 30_000; // All customers share one throttle.

const app = document.getElementById("app");
let shown = null; // What is on screen: its `key`, `content`, and once it has loaded its `hash`.
let latestLoad = 0; // Numbers the loads, so that a slow one cannot overwrite a newer page.
const refreshes = keepFresh(show, (why) => draw({ ...shown, warning: why }));

async function show() {
  const load = ++latestLoad;
  refreshes.stop();
  if (!currentToken()) return shown?.key === "no link" || showNoLink();
  noteNavigation();
  const route = currentRoute();
  const { hash } = location;
  const key = `${route.page}/${route.name}`;
  if (key !== shown?.key) draw({ key, content: skeleton });
  if (shown.hash !== hash) app.querySelector("main").setAttribute("aria-busy", "true");
  const page = PAGES[route.page];
  let waitMs;
  try {
    const [data] = await Promise.all([page.load(route), currentLink() ?? get("").then(noteLink)]);
    if (load !== latestLoad) return;
    waitMs = page.refreshMs?.(data);
    draw({ key, hash, hasData: true, title: page.title(data), content: () => page.render(data, route) });
    restoreScroll();
  } catch (error) {
    if (load !== latestLoad) return;
    if (shown.hasData && shown.hash === hash && error.status !== 404) draw({ ...shown, warning: error.message });
    else draw({ key, hash, content: () => failure(error, show) });
  }
  refreshes.after(waitMs ?? REFRESH_MS);
}

function draw(view) {
  const isNewPage = shown && shown.key !== view.key;
  if (isNewPage) hideSecret();
  keepingFocus(() => patch(app, h("div", frame(view.key, view.warning && staleWarning(view.warning), view.content()))));
  document.title = [view.title, siteTitle()].filter(Boolean).join(" · ");
  shown = view;
  if (!isNewPage) return;
  scrollTo(0, 0);
  app.querySelector("main").focus({ preventScroll: true });
}

function showNoLink(options) {
  draw({ key: "no link", content: () => noLink(options) });
}

/** Nothing that one link showed stays for the next. */
function leaveLink() {
  latestLoad++;
  refreshes.stop();
  closeDialog();
  clearToasts();
  draw({ key: "between links", content: skeleton });
}

addEventListener("hashchange", () => {
  if (takeToken()) leaveLink();
  closeDialog();
  show();
});
addEventListener("link:ended", ({ detail }) => {
  const wasChanging = detail.wasChanging || Boolean(document.querySelector("dialog"));
  leaveLink();
  showNoLink({ wasChanging });
});
addEventListener("page:redraw", () => draw(shown));
takeToken();
show();
