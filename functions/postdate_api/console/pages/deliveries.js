// Deliveries, by state, tag, endpoint and reason.

import { bulkActions } from "../actions/bulk.js";
import { sendTestButton } from "../actions/send-test.js";
import { collect } from "../core/api.js";
import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { go, href } from "../core/router.js";
import { deliveryTable } from "../ui/delivery-table.js";
import { textInput } from "../ui/dialog.js";
import { DEATHS } from "../ui/explain.js";
import { pager } from "../ui/table.js";
import { empty, heading, link, notice, tabs } from "../ui/widgets.js";

const PAGE_ROWS = 50;
const WHEN_EMPTY = {
  pending: ["Nothing is pending", "Deliveries wait here until they are due."],
  held: ["Nothing is held", "A delivery is held while its endpoint is paused or at its limit."],
  dead: ["No dead letters", "A delivery that fails for good stays here until you replay or cancel it."],
  delivered: ["Nothing has been delivered yet", "Send a test to see one arrive."],
  cancelled: ["Nothing has been cancelled", null],
};

export const title = () => "Deliveries";

/** The state is always spelled out, so that a bulk action takes just what the list shows. A tag alone means any. */
function filterOf({ state, tag, endpoint, reason }) {
  const filter = { state: state || (reason ? "dead" : tag ? null : "pending"), tag, endpoint, reason };
  return Object.fromEntries(Object.entries(filter).filter(([, value]) => value));
}

export async function load({ query }) {
  try {
    return await collect("deliveries", { ...filterOf(query), cursor: query.cursor }, PAGE_ROWS);
  } catch (error) {
    if (error.status !== 422) throw error;
    return { items: [], cursor: null, problem: error.message }; // The form stays, so that it can be corrected.
  }
}

export function render(page, { query }) {
  const filter = filterOf(query);
  const hasMatches = Boolean(page.items.length || page.cursor || query.cursor);
  return [
    heading({ title: "Deliveries", actions: [sendTestButton(), bulkActions(filter, hasMatches)] }),
    page.problem && notice("bad", "This filter cannot be used", page.problem),
    h("section.card", { "data-key": "list" },
      h("header", stateTabs(filter), filterForm(filter)),
      page.items.length ? deliveryTable(page.items) : nothing(filter, page),
      pager("deliveries", { ...filter, cursor: query.cursor }, page)),
  ];
}

function stateTabs({ state, tag, endpoint }) {
  const tab = (label, value) => [label, href("deliveries", { state: value, tag, endpoint }), value === state];
  const states = Object.keys(WHEN_EMPTY).map((value) => tab(words(value), value));
  return tabs("State", tag ? [tab("Any", undefined), ...states] : states);
}

function filterForm(filter) {
  function apply(event) {
    event.preventDefault();
    const values = [...new FormData(event.target)].map(([name, value]) => [name, value.trim()]);
    go("deliveries", { state: filter.state, ...Object.fromEntries(values) });
  }
  // The keys replace a control when a link changes its value, and leave it alone while someone types.
  const named = (name) => ({ id: `filter-${name}`, "aria-label": words(name), "data-key": `${name}=${filter[name]}` });
  const text = (name) => textInput(name, { ...named(name), value: filter[name], placeholder: words(name) });
  const option = (reason) => h("option", { value: reason, selected: reason === filter.reason }, words(reason));
  const reasons = h("select", { ...named("reason"), name: "reason" },
    h("option", { value: "" }, "Any reason"),
    Object.keys(DEATHS).map(option));
  return h("form.filters", { onsubmit: apply },
    text("tag"),
    text("endpoint"),
    filter.state === "dead" && reasons,
    h("button.button", { type: "submit", "data-key": "apply" }, "Filter"));
}

function nothing({ state, ...narrowing }, page) {
  if (page.cursor) return empty("search", "No match so far", "There are more deliveries to look through.");
  if (Object.keys(narrowing).length || !Object.hasOwn(WHEN_EMPTY, state)) {
    return empty("search", "No delivery matches", null, link("Clear the filters", "deliveries"));
  }
  return empty(state === "dead" ? "check" : "send", ...WHEN_EMPTY[state]);
}
