// One endpoint: how it is doing, its settings and secret, and what was sent to it.

import { h } from "../../common/dom.js";
import { visible } from "../../common/format.js";
import { card, exactTime, facts, pageHeading, quiet, when } from "../../common/widgets.js";
import { deleteButton, editButton } from "../actions/edit.js";
import { recoverButton, testButton } from "../actions/send.js";
import { get } from "../core/api.js";
import { canChange } from "../core/link.js";
import { isUnderWay } from "../ui/delivery-words.js";
import { eventList, offeredEvents } from "../ui/events.js";
import { pageLink } from "../ui/frame.js";
import { healthBadge, healthNotice, titleOf } from "../ui/health.js";
import { loadLog, logCard } from "../ui/log.js";
import { secretCard } from "../ui/secret.js";

const MAX_EVENTS_LISTED = 6;
const QUIET_REFRESH_MS = 30_000;
const BUSY_REFRESH_MS = 5000;

export const title = ({ endpoint }) => titleOf(endpoint);

export async function load({ name, query }) {
  const [endpoint, log] = await Promise.all([get(`/endpoints/${name}`), loadLog(name, query)]);
  return { endpoint, log };
}

/** A long search is repeated less often. */
export const refreshMs = ({ log }) => log.calls * (log.items.some(isUnderWay) ? BUSY_REFRESH_MS : QUIET_REFRESH_MS);

export function render({ endpoint, log }, { query }) {
  const canResend = canChange() && endpoint.state !== "disabled";
  return [
    pageHeading({
      parentLink: pageLink("Endpoints", ""),
      title: titleOf(endpoint),
      beside: healthBadge(endpoint),
      actions: canChange() && [testButton(endpoint), editButton(endpoint), deleteButton(endpoint)],
    }),
    healthNotice(endpoint),
    h("div.columns", { "data-key": "columns" },
      h("div", card("Details", null, details(endpoint))),
      h("div", secretCard(endpoint))),
    logCard(endpoint, log, query, canResend && recoverButton(endpoint, "Resend failed")),
  ];
}

function details({ url, topics, headers, health, created_at: createdAt }) {
  const names = Object.keys(headers);
  return facts({
    URL: h("code", visible(url)), // Never a link, because opening it would send a request to their server.
    Events: events(topics),
    Headers: names.length > 0 && h("code", names.join(", ")),
    "Last success": when(health.last_success_at),
    Added: exactTime(createdAt),
  });
}

function events(topics) {
  if (!topics.length) return offeredEvents().length > 0 && quiet("None chosen");
  return topics.length > MAX_EVENTS_LISTED ? h("code", topics.join(", ")) : eventList(topics);
}
