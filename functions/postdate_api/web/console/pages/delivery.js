// One delivery: what happened to it, and what it sends.

import { now } from "../../common/clock.js";
import { h } from "../../common/dom.js";
import { words } from "../../common/format.js";
import { badge, card, copyButton, facts, notice, when } from "../../common/widgets.js";
import { deliveryActions } from "../actions/delivery.js";
import { api } from "../core/api.js";
import { sameCauseAs, stateOf } from "../core/filter.js";
import { DEFAULT_TENANT } from "../core/tenants.js";
import { DEAD_REASONS, destination, keyName, tagLinks } from "../ui/explain.js";
import { heading, link } from "../ui/links.js";
import { bodyCard, sendSettings } from "../ui/message.js";
import { timeline } from "../ui/timeline.js";
import { waitingNotice } from "../ui/waiting.js";

const IMMINENT_MS = 20_000;

export const title = ({ name }) => name;
export const load = ({ tenant, name }) => api(tenant).text("GET", `deliveries/${name}`);

/** Refreshes more often while an attempt is about to start or is in flight. */
export function refreshMs(text) {
  const { state, next_attempt_at: nextAt } = JSON.parse(text);
  const isImminent = state === "scheduled" && Math.abs(Date.parse(nextAt) - now()) < IMMINENT_MS;
  return isImminent || state === "sending" ? 2000 : null;
}

export function render(text) {
  const delivery = JSON.parse(text);
  return [
    heading({
      parent: "deliveries",
      title: delivery.id,
      beside: badge(stateOf(delivery)),
      about: [`${delivery.method} to `, destination(delivery)],
      actions: deliveryActions(delivery),
    }),
    explanation(delivery),
    h("div.columns", { "data-key": "columns" },
      h("div", card("Timeline", null, timeline(delivery))),
      h("div", card("Details", copyButton("Copy id", delivery.id), details(delivery)), bodyCard(delivery, text))),
  ];
}

function explanation(delivery) {
  const { state, reason, schedule, cancel_requested: isCancelling } = delivery;
  if (state === "dead" && schedule) {
    const advice = "It is one batch of a run. Fix the cause and replay it, and the run goes on from there.";
    return notice("bad", words(reason), advice, link(`Open ${schedule}`, `schedules/${schedule}`));
  }
  if (state === "dead") {
    const alike = link("See all like it", "deliveries", sameCauseAs(delivery));
    return notice("bad", words(reason), DEAD_REASONS[reason], alike);
  }
  if (delivery.explanation) return waitingNotice(delivery);
  if (isCancelling) return notice("info", "Being cancelled", "An attempt is in flight. If it fails, none will follow.");
  return reason === "superseded" && notice("info", "Superseded", "A newer delivery had the same debounce key.");
}

function details(delivery) {
  const { tenant, id, tags, schedule, event_id: eventId } = delivery;
  return facts({
    "Webhook id": tenant !== DEFAULT_TENANT && h("code", `${tenant}/${id}`),
    Due: when(delivery.due_at),
    Expires: when(delivery.expires_at),
    [tags.length > 1 ? "Tags" : "Tag"]: tags.length > 0 && tagLinks(delivery),
    "Order key": delivery.order_key && h("code", delivery.order_key),
    Topic: delivery.topic && h("code", link(delivery.topic, "deliveries", { topic: delivery.topic })),
    Event: eventId && [h("code", eventId), " · ", link("See all its copies", "deliveries", { event_id: eventId })],
    Schedule: schedule && link(schedule, `schedules/${schedule}`),
    Run: delivery.run && h("code", delivery.run),
    ...sendSettings({ ...delivery, expires_after: null }),
    "Created by": keyName(delivery.created_by),
  });
}
