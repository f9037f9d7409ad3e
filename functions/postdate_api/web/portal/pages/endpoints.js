// The customer's endpoints, or how to begin.

import { h } from "../../common/dom.js";
import { plural, visible } from "../../common/format.js";
import { icon } from "../../common/icons.js";
import { card, empty, pageHeading } from "../../common/widgets.js";
import { addButton } from "../actions/edit.js";
import { get } from "../core/api.js";
import { canChange } from "../core/link.js";
import { eventList, offeredEvents } from "../ui/events.js";
import { pageLink } from "../ui/frame.js";
import { healthBadge, healthNote, titleOf } from "../ui/health.js";
import { verifyCard } from "../ui/verify-example.js";

export const title = () => "Endpoints";
export const load = () => get("/endpoints");

export function render({ items }, { query }) {
  const events = offeredEvents();
  const eventsCard = events.length > 0 && card("Events you can receive", null, h("div.padded", eventList(events)));
  return [
    pageHeading({
      title: "Endpoints",
      about: "An endpoint is a URL on your server. When something happens, we send it a webhook: a signed HTTP request.",
      actions: items.length > 0 && canChange() && addButton(items.length),
    }),
    items.length ? h("ul.card.rows.endpoints", { "data-key": "list" }, items.map(row)) : firstSteps(),
    eventsCard,
    items.length
      ? h("p", { "data-key": "help" }, pageLink("How to receive webhooks and verify their signatures", "verify"))
      : verifyCard("Verify each webhook", "", query),
  ];
}

function row(endpoint) {
  const { name, url, topics } = endpoint;
  return h("li", { "data-key": name },
    h("div.what", h("div.line", pageLink(titleOf(endpoint), `endpoint/${name}`)), h("div.line.detail", visible(url))),
    h("div.how", healthBadge(endpoint), h("div.detail", healthNote(endpoint))),
    h("div.detail.answer", topics.length ? plural(topics.length, "event") : offeredEvents().length > 0 && "No events"),
    icon("next"));
}

function firstSteps() {
  if (!canChange()) {
    return h("div.card", empty("endpoint", "There are no endpoints", "This link is view-only, so it cannot add one."));
  }
  const steps = h("ol.steps",
    h("li", `Add your server's URL${offeredEvents().length ? ", and choose the events that it should get" : ""}.`),
    h("li", "Give your server the endpoint's signing secret, so that it can verify each webhook."),
    h("li", "Send a test, and see what your server answered."));
  return h("div.card", { "data-key": "first steps" },
    empty("endpoint", "You have no endpoints yet", null, [steps, addButton(0)]));
}
