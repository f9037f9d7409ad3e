// Loads the page that the URL's hash names, and refreshes it.
// A page is a module that exports `title(route)`, `load(route, promisedStatus)` and `render(data, route, status)`.
// It may also export `refreshMs(data)`, to set its own refresh interval.

import { closeDialog } from "../../common/dialog.js";
import { h, keepingFocus, patch } from "../../common/dom.js";
import { inFormWords } from "../../common/form-errors.js";
import { keepFresh } from "../../common/refreshing.js";
import { noteNavigation, restoreScroll } from "../../common/scroll.js";
import { clearToasts } from "../../common/toast.js";
import { skeleton, staleWarning } from "../../common/widgets.js";
import * as deliveries from "../pages/deliveries.js";
import * as delivery from "../pages/delivery.js";
import * as endpoint from "../pages/endpoint.js";
import * as endpoints from "../pages/endpoints.js";
import * as missing from "../pages/missing.js";
import * as overview from "../pages/overview.js";
import * as schedule from "../pages/schedule.js";
import * as schedules from "../pages/schedules.js";
import { failure, frame } from "../ui/frame.js";
import { keyProblem, signIn } from "../ui/sign-in.js";
import { tenantGate } from "../ui/tenant-gate.js";
import { stack } from "./api.js";
import { currentRoute, spellOutTenant } from "./router.js";
import { currentKey, forgetKey, noteStatus, noteTenant, reach } from "./session.js";
import { spelledOut, tenantLabel } from "./tenants.js";

const PAGES = { deliveries, delivery, endpoint, endpoints, missing, overview, schedule, schedules };
const REFRESH_MS = 10_000;

const app = document.getElementById("app");
let shown = null; // The route that is on screen, with its status and content.
let latestLoad = 0; // Numbers the loads, so that a slow one cannot overwrite a newer page.
const refreshes = keepFresh(show, (why) => draw(shown, staleWarning(why)));

async function show() {
  const load = ++latestLoad;
  refreshes.stop();
  if (!currentKey()) return askForKey();
  noteNavigation();
  spellOutTenant();
  const route = currentRoute();
  const { hash } = location;
  const isNewTenant = route.tenant !== shown?.route.tenant;
  const isNewPage = isNewTenant || route.page !== shown.route.page || route.name !== shown.route.name;
  if (isNewPage) draw({ route, status: isNewTenant ? null : shown.status, content: skeleton });
  if (shown.hash !== hash) app.querySelector("main").setAttribute("aria-busy", "true");
  let waitMs;
  try {
    if (reach() === undefined) return await showOnceKeyIsKnown(load);
    const view = await loadView(route, load);
    if (load !== latestLoad) return;
    waitMs = view.refreshMs;
    if (view.hasData) noteTenant(route.tenant);
    const tenant = view.hasData && tenantLabel(spelledOut(route.tenant));
    document.title = [view.title, tenant, "Postdate"].filter(Boolean).join(" · ");
    draw({ route, hash, ...view });
    restoreScroll();
  } catch (error) {
    if (load !== latestLoad) return;
    if (error.status === 401) return signOut(keyProblem(error, "The key is no longer accepted. Enter another."));
    if (shown.hasData && shown.hash === hash) draw(shown, staleWarning(inFormWords(error)));
    else draw({ route, hash, status: shown.status, content: () => failure(error, show) });
  }
  refreshes.after(waitMs ?? REFRESH_MS);
}

/** After a reload. What an address means depends on the key's tenant. */
async function showOnceKeyIsKnown(load) {
  const status = await stack.get("status");
  if (load !== latestLoad) return;
  noteStatus(status);
  shown = null;
  show();
}

async function loadView(route, load) {
  const gate = tenantGate(route);
  if (gate) return gate;
  const page = PAGES[route.page];
  const status = stack.get("status", { tenant: route.tenant }).then((answer) => {
    if (load === latestLoad) noteStatus(answer); // A late one may be about another key.
    return answer;
  });
  try {
    const [data, fresh] = await Promise.all([page.load(route, status), status]);
    const content = () => page.render(data, route, fresh);
    return { title: page.title(route), status: fresh, hasData: true, content, refreshMs: page.refreshMs?.(data) };
  } catch (error) {
    // Any key may read the status, so a refusal of that is about the tenant.
    const refused = await status.then(() => null, (refusal) => tenantGate(route, refusal));
    if (refused) return refused;
    throw error;
  }
}

function draw(view, warning) {
  const before = shown;
  keepingFocus(() => patch(app, h("div", frame(view.route, view.status, warning, view.content(), () => signOut()))));
  shown = view;
  const isNewPage = before && !view.hash; // Only a new page's loading placeholder is drawn without a hash.
  if (isNewPage || before?.route.query.cursor !== view.route.query.cursor) scrollTo(0, 0);
  if (isNewPage) app.querySelector("main").focus({ preventScroll: true });
}

function askForKey(message) {
  shown = null;
  document.title = "Sign in · Postdate";
  app.replaceChildren(signIn(message, show));
  app.querySelector("input").focus();
}

function signOut(message) {
  latestLoad++;
  refreshes.stop();
  forgetKey();
  clearToasts();
  closeDialog();
  askForKey(message);
}

addEventListener("hashchange", () => {
  closeDialog();
  show();
});
show();
