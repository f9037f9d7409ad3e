// What a delivery's state and attempts mean, in words.

import { h } from "../../common/dom.js";
import { visible } from "../../common/format.js";
import { link } from "./links.js";

export const DEAD_REASONS = {
  rejected: "The receiver refused it with an answer that is not retried. Fix the receiver, then replay.",
  attempts_exhausted: "Every attempt failed. Replay it once the receiver is healthy.",
  unknown_outcome: "The request may have arrived, and this delivery is set not to retry an unknown outcome. Check "
    + "before you replay.",
  expired: "It could not be delivered before its expiry. A replay can ignore that.",
  forbidden_address: "Its host resolves to an address that this stack may not send to.",
  endpoint_disabled: "Its endpoint was disabled. Resume the endpoint, then replay.",
  path_not_allowed: "It has a path, and its endpoint no longer allows paths. Allow them again, then replay.",
  endpoint_deleted: "Its endpoint was deleted. A replay sends it to whichever endpoint has that name now.",
};

/** Shows a URL as text and never as a link, because opening it would send a request to the receiver. */
export function urlText(url) {
  const text = visible(url);
  return h("span", { title: url.includes("/***") ? `${text} (your key may not see the path)` : text }, text);
}

export const keyName = (key) => key && h("code", visible(key));

export function destination({ tenant, endpoint, url, erased }) {
  if (endpoint) return link(endpoint, `endpoints/${endpoint}`, { tenant });
  if (url) return urlText(url);
  return erased ? "Erased" : "None";
}

export const tagLinks = ({ tenant, tags }) =>
  tags.map((tag, place) => [place > 0 && ", ", link(tag, "deliveries", { tenant, tag })]);

export function answerOf(attempt) {
  if (attempt.check === "received") return "Confirmed by check";
  return attempt.status ? `HTTP ${attempt.status}` : "No response";
}

/** One line about an attempt: its error, or else where it was redirected, or else the start of the response. */
export function excerptOf({ error, status, location, response }) {
  const redirect = location && status >= 300 && status < 400 ? `Redirects to ${location}` : null;
  return visible(error ?? redirect ?? response ?? "").replace(/\s+/g, " ");
}
