// Deliveries, by state and by the other filters.

import { h } from "../../common/dom.js";
import { inFormWords } from "../../common/form-errors.js";
import { words } from "../../common/format.js";
import { card, empty, notice, tabs } from "../../common/widgets.js";
import { bulkActions } from "../actions/bulk.js";
import { sendTestButton } from "../actions/send-test.js";
import { api, unlessMissing } from "../core/api.js";
import { deadElsewhere } from "../core/elsewhere.js";
import { PENDING_STATES, filterOf, groupOf, listDeliveries } from "../core/filter.js";
import { NAME, href } from "../core/router.js";
import { EVERY_TENANT } from "../core/tenants.js";
import { deliveryTable } from "../ui/delivery-table.js";
import { deadElsewhereNotice, isClear } from "../ui/elsewhere-notices.js";
import { FILTER_LABELS, filterForm, filterTerms, problemInLink } from "../ui/filter-form.js";
import { heading, link } from "../ui/links.js";
import { pager } from "../ui/table.js";
import { findTaggedSchedules, taggedSchedulesNotice } from "../ui/tagged-schedules.js";

const PAGE_ROWS = 50;
const MAIN_STATES = ["pending", "dead", "delivered", "cancelled", "any"];
const WHEN_EMPTY = {
  pending: ["Nothing is pending", "Deliveries wait here until they are due."],
  scheduled: ["Nothing is scheduled", null],
  retrying: ["Nothing is waiting to retry", null],
  sending: ["No attempt is in flight", null],
  awaiting_receipt: ["Nothing is waiting for a receipt", null],
  held: ["Nothing is held", "A delivery is held while it waits for its endpoint, or for its turn under an order key."],
  dead: ["No dead letters", "A delivery that fails for good stays here until you replay or cancel it."],
  delivered: ["Nothing has been delivered yet", "Send a test to see one arrive."],
  cancelled: ["Nothing has been cancelled", null],
  any: ["There are no deliveries", "Send a test to see one arrive."],
};

export const title = () => "Deliveries";

/** `query.id` comes from a search for text that is both an id and a tag. */
export async function load({ tenant, parameters, query }, status) {
  const problem = problemInLink(parameters);
  if (problem) return refusal(`${problem} Check the filters below, and press Filter.`);
  const mayBeId = tenant !== EVERY_TENANT && query.id && NAME.test(query.id);
  const withId = mayBeId ? await api(tenant).get(`deliveries/${query.id}`).catch(unlessMissing) : null;
  const isAllDead = query.state === "dead" && parameters.size === 1;
  try {
    const [page, schedules, elsewhere] = await Promise.all([
      listDeliveries(tenant, filterOf(query), query.cursor, PAGE_ROWS),
      query.tag && findTaggedSchedules(tenant, query.tag),
      isAllDead && deadElsewhere(tenant, status),
    ]);
    return { ...page, schedules, withId, elsewhere };
  } catch (error) {
    if (error.status !== 422) throw error;
    const stalePage = error.field === "cursor" && "This page belongs to another list. Go to the first page.";
    return refusal(stalePage || inFormWords(error, (name) => FILTER_LABELS[name]));
  }
}

/** An empty list rather than an error page, so that the form is there to correct the filter. */
const refusal = (problem) => ({ items: [], cursor: null, problem });

export function render(page, { tenant, query }) {
  const filter = filterOf(query);
  const hasMatches = Boolean(page.items.length || page.cursor || query.cursor);
  const nothingToTake = page.problem ? "Correct the filter first." : !hasMatches && "Nothing matches.";
  return [
    heading({ title: "Deliveries", actions: [sendTestButton(tenant), bulkActions(tenant, filter, nothingToTake)] }),
    page.problem && notice("bad", "This filter cannot be used", page.problem),
    page.elsewhere && deadElsewhereNotice(page.elsewhere),
    page.schedules && taggedSchedulesNotice(filter.tag, page.schedules),
    page.withId && card("The delivery with this id", null, deliveryTable([page.withId])),
    h("section.card", { "data-key": "list" },
      h("header", stateTabs(filter), filterForm(filter)),
      page.items.length ? deliveryTable(page.items) : !page.problem && emptyList(filter, page, tenant, query),
      pager("deliveries", { ...filter, cursor: query.cursor }, page)),
  ];
}

/** The main states, and beside them the kinds of pending when one of those is chosen. */
function stateTabs({ state, ...filter }) {
  const linkTo = (value) => href("deliveries", { state: value, ...groupOf(filter) });
  const tab = (label, value, current) => [label, linkTo(value), value === current];
  const isPending = PENDING_STATES.includes(state);
  const main = MAIN_STATES.map((value) => tab(words(value), value, isPending ? "pending" : state));
  const pending = PENDING_STATES.map((value) => tab(value === "pending" ? "All" : words(value), value, state));
  return [tabs("State", main), isPending && tabs("Kind of pending", pending)];
}

function emptyList(filter, page, tenant, query) {
  const { state } = filter;
  if (page.cursor) return empty("search", "No match so far", "There are more deliveries to look through.");
  if (query.cursor) return empty("search", "This page is empty", "Earlier pages may still have deliveries.");
  if (page.elsewhere && !isClear(page.elsewhere)) return empty("search", `No dead letters in ${tenant}`);
  if (Object.keys(filter).length === 1 && Object.hasOwn(WHEN_EMPTY, state)) {
    return empty(state === "dead" ? "check" : "send", ...WHEN_EMPTY[state]);
  }
  const inAnyState = state !== "any" && link("Look in every state", "deliveries", { ...filter, state: "any" });
  const terms = filterTerms(filter).join(" · ");
  const hint = tenant === EVERY_TENANT && filter.tag ? ". To find an id, choose its tenant, or search for tenant/id." : "";
  return empty("search", "No delivery matches", terms + hint, inAnyState || link("Clear the filters", "deliveries"));
}
