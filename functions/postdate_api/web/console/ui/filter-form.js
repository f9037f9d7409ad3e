// The form above a list of deliveries, and a filter in words.

import { textInput, timeInput } from "../../common/dialog.js";
import { h } from "../../common/dom.js";
import { exactly, isTime, visible, words } from "../../common/format.js";
import { PENDING_STATES, filterOf } from "../core/filter.js";
import { go } from "../core/router.js";
import { DEAD_REASONS } from "./explain.js";

export const FILTER_LABELS = {
  state: "State",
  tag: "Tag",
  endpoint: "Endpoint",
  host: "Host",
  topic: "Topic",
  event_id: "Event id",
  reason: "Reason",
  status: "Last status",
  since: "Since",
};
const TIME_WITH_ZONE = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)$/i;
// Every time that the API takes, in any zone. A link can hold one, and the form must not then refuse it.
const SINCE_RANGE = { min: "1969-12-31T00:00", max: "9000-01-02T00:00" };

/** Such as ["Tag: user:42", "Reason: rejected"]. */
export function filterTerms(filter) {
  function text(name, value) {
    if (name === "since" && isTimeInLink(value)) return exactly(value);
    return visible(["state", "reason"].includes(name) ? value.replaceAll("_", " ") : value);
  }
  return Object.entries(filter).map(([name, value]) => `${FILTER_LABELS[name]}: ${text(name, value)}`);
}

/** Why a link's filter cannot be used, or null. To pass over a part of it would select more than the link meant. */
export function problemInLink(parameters) {
  for (const [name, value] of parameters) {
    const isFromSearch = name === "id" && value === parameters.get("tag"); // Text that is both an id and a tag.
    if (!Object.hasOwn(FILTER_LABELS, name) && name !== "cursor" && !isFromSearch) {
      return `The address has “${visible(name)}”, which is not one of these filters.`;
    }
    const label = FILTER_LABELS[name] ?? words(name);
    if (parameters.getAll(name).length > 1) return `The address gives ${label} more than once.`;
    if (!value.trim()) return `The address gives ${label} no value.`;
    if (name === "since" && !isTimeInLink(value)) {
      return `The address gives ${label} as “${visible(value)}”, which is not a date with a time and a zone.`;
    }
  }
  return null;
}

/** The filter as the form now shows it, whether or not it has been applied. Null if a control is half filled in. */
export function filterInForm(applied) {
  const form = document.querySelector("form.filters");
  // A date without a time reads as empty. This has the browser point at it, as it does when Filter is pressed.
  if (!form.reportValidity()) return null;
  const values = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()]));
  // The control has no milliseconds, so an untouched one keeps the time that was in the link.
  if (values.since) values.since = values.since === sinceInForm(applied) ? applied.since : isoTime(values.since);
  return filterOf({ state: applied.state, ...values });
}

export function filterForm(filter) {
  function apply(event) {
    event.preventDefault();
    const typed = filterInForm(filter);
    if (typed) go("deliveries", typed);
  }
  // `data-key` holds the applied value. So a control is replaced when a link changes that value, and a refresh
  // leaves alone what the user is typing.
  const named = (name) => ({
    id: `filter-${name}`, name, "aria-label": FILTER_LABELS[name], "data-key": `${name}=${filter[name]}`,
  });
  const text = (name) => textInput(name, { ...named(name), value: filter[name], placeholder: FILTER_LABELS[name] });
  const option = (reason) => h("option", { value: reason, selected: reason === filter.reason }, words(reason));
  const reasons = h("select", { ...named("reason"), onchange: apply },
    h("option", { value: "" }, "Any reason"),
    [...new Set([...Object.keys(DEAD_REASONS), filter.reason])].filter(Boolean).map(option));
  const since = h("label.quiet", { "data-key": "since" }, FILTER_LABELS.since,
    timeInput("since", { ...named("since"), ...SINCE_RANGE, value: sinceInForm(filter) }));
  return h("form.filters", { onsubmit: apply, "data-key": "filters" },
    ["tag", "endpoint", "host", "topic", "event_id", "status"].map(text),
    (filter.state === "dead" || filter.reason) && reasons,
    (!PENDING_STATES.includes(filter.state) || filter.since) && since,
    h("button.button", { type: "submit", "data-key": "apply" }, "Filter"));
}

const isoTime = (text) => new Date(text).toISOString();
const isTimeInLink = (text) => TIME_WITH_ZONE.test(text) && isTime(text);

/** The local time as a datetime-local control gives it back, which is without seconds if they are zero. */
function sinceInForm({ since }) {
  if (!isTimeInLink(since)) return null;
  const time = new Date(since);
  return isoTime(time - time.getTimezoneOffset() * 60_000).slice(0, 19).replace(/:00$/, "");
}
