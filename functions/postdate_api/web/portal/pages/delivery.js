// One delivery: how it went, each attempt with the server's answer, and its body.

import { exactBodyCard } from "../../common/body-card.js";
import { h } from "../../common/dom.js";
import { duration, hasPassed, plural, relative, sentences, visible } from "../../common/format.js";
import { card, copyButton, facts, lookOf, notice, pageHeading, step, when } from "../../common/widgets.js";
import { resendButton } from "../actions/send.js";
import { callForText, get } from "../core/api.js";
import { canChange } from "../core/link.js";
import { deliveryBadge, eventOf, isUnderWay, progressOf, statusText } from "../ui/delivery-words.js";
import { pageLink } from "../ui/frame.js";
import { asSentence, titleOf } from "../ui/health.js";

const UNDER_WAY_REFRESH_MS = 2000;
const WHY_FAILED = {
  rejected: "Your server refused it with an answer that is not retried, such as a redirect or a 4xx status.",
  attempts_exhausted: "No attempt succeeded, and there will be no more.",
  unknown_outcome: "Your server did not answer, so it may or may not have arrived.",
  expired: "It could not be delivered in time, and is no longer valid.",
  forbidden_address: "The endpoint's URL leads to a private address. It must be reachable from the internet.",
  endpoint_disabled: "The endpoint was turned off at the time.",
};

export const title = ({ delivery }) => eventOf(delivery);

export async function load({ name }) {
  const text = await callForText("GET", `/deliveries/${name}`);
  const delivery = JSON.parse(text);
  return { text, delivery, endpoint: await get(`/endpoints/${delivery.endpoint}`) };
}

export const refreshMs = ({ delivery }) => (isUnderWay(delivery) ? UNDER_WAY_REFRESH_MS : null);

export function render({ text, delivery, endpoint }) {
  const canResend = canChange() && delivery.can_resend && endpoint.state !== "disabled";
  const details = facts({ "Webhook id": h("code", delivery.webhook_id), Time: when(delivery.due_at) });
  return [
    pageHeading({
      parentLink: pageLink(titleOf(endpoint), `endpoint/${endpoint.name}`),
      title: eventOf(delivery),
      beside: deliveryBadge(delivery),
      actions: canResend && resendButton(delivery),
    }),
    h("div", { role: "status" }, outcome(delivery, endpoint)),
    h("div.columns", { "data-key": "columns" },
      h("div", card("Attempts", null, attempts(delivery))),
      h("div",
        card("Details", copyButton("Copy id", delivery.webhook_id), details),
        exactBodyCard(delivery, text, "Body") ?? card("Body", null, h("p.quiet.padded", "It has no body.")))),
  ];
}

function outcome(delivery, endpoint) {
  const { last_status: status, next_attempt_at: nextAt } = delivery;
  const what = delivery.is_test ? "The test" : "This webhook";
  const toEndpoint = pageLink("Open the endpoint", `endpoint/${endpoint.name}`);
  const isOff = endpoint.state === "disabled";
  switch (progressOf(delivery)) {
    case "delivered":
      return notice("good", `${what} was delivered`, status && `Your server answered HTTP ${status}.`);
    case "dead": {
      const why = WHY_FAILED[delivery.reason] ?? "It could not be sent.";
      const advice = isOff && "To resend it, turn the endpoint on.";
      return notice("bad", `${what} failed`, sentences(why, advice), isOff && toEndpoint);
    }
    case "retrying":
      return notice("warn", `${what} has not been delivered yet`, `The next attempt is due ${relative(nextAt)}.`);
    case "held":
      return notice("warn", `${what} is waiting`, whyWaiting(endpoint), toEndpoint);
    case "awaiting_receipt":
      return notice("info", `${what} has arrived`, "Your server has yet to report that it has finished with it.");
    default: {
      const isLater = nextAt && !hasPassed(nextAt);
      const text = sentences(isLater && `It is due to be sent ${relative(nextAt)}.`, "This page updates by itself.");
      return notice("info", `${what} is on its way`, text);
    }
  }
}

function whyWaiting({ state, health, backing_off_until: until }) {
  if (state === "paused") return "The provider has paused the endpoint.";
  if (health.status === "failing") return "The endpoint is failing. Once your server is fixed, retry from its page.";
  return until ? "Your server asked for a break." : "It is sent in its turn, after those before it.";
}

function attempts(delivery) {
  if (!delivery.attempts.length) return h("p.quiet.padded", "It has not been sent.");
  const unlisted = delivery.attempt_count - delivery.attempts.length;
  return [
    h("ol.timeline", delivery.attempts.toReversed().map(attemptStep)),
    unlisted > 0 && h("p.quiet.padded", `${plural(unlisted, "other attempt is", "other attempts are")} no longer kept.`),
  ];
}

function attemptStep({ number, outcome, status, started_at: startedAt, duration_ms: tookMs, error, response }) {
  const look = lookOf(outcome === "accepted" ? "accepted" : "failed");
  return step(look, [`Attempt ${number} `, h(`span.badge.${look.tone}`, statusText(status))], startedAt,
    tookMs !== null && h("p.quiet", `Took ${duration(tookMs / 1000)}`),
    error && h("p", asSentence(visible(error))),
    response && h("pre", { tabindex: 0, role: "group", "aria-label": "Your server's answer" }, visible(response)));
}
