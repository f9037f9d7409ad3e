// The current page and its filters, which are in the URL's hash.

import { queryString } from "../../common/http.js";
import { refresh } from "../../common/refreshing.js";

// A name goes into an API path, so it is checked: otherwise a crafted link could call another route.
const RECORD = /^(endpoint|delivery)\/([A-Za-z0-9_:-]{1,128})$/;
const FIXED_PAGES = new Map([["", "endpoints"], ["verify", "verify"]]);

export function currentRoute() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)(.*)/);
  const [, page = FIXED_PAGES.get(path) ?? "endpoints", name] = path.match(RECORD) ?? [];
  return { page, name, query: Object.fromEntries(new URLSearchParams(search)) };
}

export const href = (path, query = {}) => `#/${path}${queryString(query)}`;

export function go(path, query) {
  if (location.hash === href(path, query)) refresh();
  else location.hash = href(path, query);
}

/** Asks for the page to be drawn again from the data that it has. */
export const redraw = () => dispatchEvent(new Event("page:redraw"));
