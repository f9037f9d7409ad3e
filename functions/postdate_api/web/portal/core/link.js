// The link that opened this tab: its token, and what the API says about it.

import { noteServerTime } from "../../common/clock.js";
import { withStorage } from "../../common/storage.js";

/** The address of the API, which a custom domain may give a base path. */
export const BASE = location.origin + location.pathname.replace(/\/portal\/*$/, "");

const STORED_AS = `portal-link ${BASE}`; // One domain may serve several APIs.
const TOKEN = /^[!-~]{1,2000}$/; // What can be sent in a header.

// `hasEnded` outlasts the token, and `wayBack` too, so that after a reload the page still says why and where to go.
let kept = withStorage((storage) => JSON.parse(storage.getItem(STORED_AS))) ?? {};
let details = null;

function keep(state) {
  kept = state;
  withStorage((storage) => storage.setItem(STORED_AS, JSON.stringify(kept)));
}

export const currentToken = () => kept.token ?? null;
export const hasEnded = () => Boolean(kept.hasEnded);

/** The answer of `GET /v1/portal`, or null until it has come. */
export const currentLink = () => details;
export const canChange = () => !details.read_only;

/** The link's `title` and `returnUrl`, as far as they are known. */
export const wayBack = () => kept.wayBack ?? {};

/** Moves a token out of the address, where it could be seen or shared. It replaces any other. Says if there was one. */
export function takeToken() {
  const token = location.hash.slice(1);
  if (!token || token.startsWith("/")) return false;
  history.replaceState(null, "", "#/");
  details = null;
  keep(TOKEN.test(token) ? { token } : { hasEnded: true });
  return true;
}

export function noteLink(answer) {
  details = answer;
  noteServerTime(answer.now);
  keep({ ...kept, wayBack: { title: answer.title, returnUrl: answer.return_url } });
}

export function endLink({ wasChanging }) {
  details = null;
  keep({ hasEnded: true, wayBack: kept.wayBack });
  dispatchEvent(new CustomEvent("link:ended", { detail: { wasChanging } }));
}
