// An endpoint's deliveries, newest first, by state and event.

import { h } from "../../common/dom.js";
import { plural, visible } from "../../common/format.js";
import { collect } from "../../common/http.js";
import { icon } from "../../common/icons.js";
import { ago, card, empty, tabs } from "../../common/widgets.js";
import { get } from "../core/api.js";
import { currentLink } from "../core/link.js";
import { go, href } from "../core/router.js";
import { deliveryBadge, eventOf, statusText } from "./delivery-words.js";
import { pageLink } from "./frame.js";

const PAGE_ROWS = 25;
const MAX_PAGES = 40; // Of a search that finds nothing. After these, the user decides whether it goes on.
const PAGES_TO_FILL = 4;
const STATES = { any: "All", delivered: "Delivered", dead: "Failed", retrying: "Will retry", pending: "Not finished" };
const STATES_IN_ADDRESS = { dead: "failed" };

const inAddress = (state) => (state === "any" ? null : STATES_IN_ADDRESS[state] ?? state);
const stateIn = (query) => Object.keys(STATES).find((state) => inAddress(state) === query.state) ?? "any";

/** The API may answer with empty pages, so this goes on by itself, for as long as the page is on screen. */
export async function loadLog(name, query) {
  const { hash } = location;
  let calls = 1; // `isEnough` is asked before each further one.
  const isEnough = (items) => (calls++ >= PAGES_TO_FILL && items.length > 0) || location.hash !== hash;
  const wanted = { state: stateIn(query), topic: query.event, cursor: query.cursor };
  const page = await collect(get, `/endpoints/${name}/deliveries`, wanted, PAGE_ROWS, { isEnough, maxPages: MAX_PAGES });
  return { ...page, calls };
}

export function logCard(endpoint, page, query, action) {
  const path = `endpoint/${endpoint.name}`;
  const filter = { state: inAddress(stateIn(query)), event: query.event };
  const tab = ([state, label]) => [label, href(path, { ...filter, state: inAddress(state) }), state === stateIn(query)];
  const to = (text, cursor) => h("a.button", { href: href(path, { ...filter, cursor }), onclick: showLogsTop }, text);
  return card("Deliveries", action,
    h("div.log-filters", tabs("State", Object.entries(STATES).map(tab)), eventChoice(endpoint, path, filter)),
    page.items.length ? h("ul.rows.log", page.items.map(row)) : emptyLog(page, path, filter, query.cursor),
    (query.cursor || page.cursor) && h("nav.pager", { "aria-label": "Pages" },
      query.cursor && to("Newest", null),
      page.cursor && to(page.items.length ? "Older" : "Keep looking", page.cursor)));
}

function showLogsTop({ currentTarget }) {
  const log = currentTarget.closest("section");
  log.scrollIntoView();
  log.querySelector("[aria-current]").focus({ preventScroll: true });
}

function eventChoice({ topics }, path, filter) {
  const named = [...Object.keys(currentLink().topics), ...topics.filter((topic) => !topic.includes("*")), filter.event];
  const events = [...new Set(named)].filter(Boolean).sort();
  const onchange = ({ target }) => go(path, { ...filter, event: target.value });
  const option = (value) => h("option", { value, selected: value === filter.event }, visible(value));
  // The key replaces the control when the address changes, and the id keeps the focus on it.
  const identity = { id: "event", "data-key": `event=${filter.event}` };
  return events.length > 0 && h("select", { ...identity, "aria-label": "Event", onchange },
    h("option", { value: "" }, "All events"),
    events.map(option));
}

function row(delivery) {
  const { id, attempt_count: attempts, last_status: status } = delivery;
  const answer = attempts ? statusText(status) + (attempts > 1 ? ` · ${plural(attempts, "attempt")}` : "") : "Not sent";
  return h("li", { "data-key": id },
    h("div.what",
      h("div.line", pageLink(eventOf(delivery), `delivery/${id}`)),
      h("code.line.detail", delivery.webhook_id)),
    h("div.how", deliveryBadge(delivery)),
    h("div.detail.answer", answer),
    h("div.detail.time", ago(delivery.due_at)),
    icon("next"));
}

function emptyLog(page, path, filter, cursor) {
  if (page.cursor) return empty("search", "No match so far", "There are older deliveries to look through.");
  if (cursor) return empty("search", "There are no older deliveries");
  if (filter.state || filter.event) return empty("search", "No delivery matches", null, pageLink("Show all", path));
  return empty("send", "Nothing has been sent yet", "Each webhook appears here, with your server's answer.");
}
