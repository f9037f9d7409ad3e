// What a delivery's state and attempts mean, in words.

import { h } from "../core/dom.js";
import { visible } from "../core/format.js";
import { link } from "./widgets.js";

export const DEATHS = {
  rejected: "The receiver refused it with an answer that is not retried. Fix the receiver, then replay.",
  attempts_exhausted: "Every attempt failed. Replay it once the receiver is healthy.",
  unknown_outcome: "The request may have arrived, and this delivery does not retry in doubt. Check before you replay.",
  expired: "It could not be delivered before its expiry. A replay can ignore that.",
  forbidden_address: "Its host resolves to an address that this stack may not send to.",
  endpoint_disabled: "Its endpoint was disabled by a 410 answer. Resume the endpoint, then replay.",
  endpoint_deleted: "Its endpoint was deleted. Create it again, then replay.",
};

export function stateOf(delivery) {
  const last = delivery.attempts.at(-1);
  const hasFailed = last && last.outcome !== "accepted";
  return delivery.state === "scheduled" && hasFailed ? "retrying" : delivery.state;
}

/** A URL stays text: opening it would send a request to the receiver. */
export function destination({ endpoint, url, erased }) {
  if (endpoint) return link(endpoint, `endpoints/${endpoint}`);
  return url ? h("span", { title: url }, visible(url)) : erased ? "Erased" : "None";
}

export function answerOf(attempt) {
  if (attempt.check === "received") return "Confirmed by check";
  return attempt.status ? `HTTP ${attempt.status}` : "No response";
}

/** The most telling text of an attempt, on one line. */
export const excerptOf = (attempt) => visible(attempt.error ?? attempt.response ?? "").replace(/\s+/g, " ");
