// Shows the server's words for why a delivery waits, with links and relative times.

import { relative, sentences } from "../../common/format.js";
import { notice } from "../../common/widgets.js";
import { link } from "./links.js";

/** The id of the delivery before it becomes a link. */
export function waitingSentence({ tenant, explanation: { text }, blocked_by: id }) {
  const start = id ? text.lastIndexOf(id) : -1;
  if (start < 0) return text;
  return [text.slice(0, start), link(id, `deliveries/${id}`, { tenant }), text.slice(start + id.length)];
}

export function waitingNotice(delivery) {
  const { state, endpoint, explanation, queue_front: front } = delivery;
  const isHeld = state === "held";
  const more = sentences(explanation.detail, isHeld ? "Waiting spends no attempts." : dueSentence(delivery));
  const toFront = front && link("Open the front of the queue", `deliveries/${front}`);
  const toEndpoint = isHeld && endpoint && link(`Open ${endpoint}`, `endpoints/${endpoint}`);
  return notice(isHeld ? "warn" : "info", explanation.title, [waitingSentence(delivery), " ", more], toFront || toEndpoint);
}

/** Then `next_attempt_at` is only when it goes dead. */
export const expiresFirst = ({ expires_at: expiresAt, next_attempt_at: nextAt }) =>
  Date.parse(expiresAt) < Date.parse(nextAt);

function dueSentence(delivery) {
  const due = relative(delivery.receipt_due_at ?? delivery.next_attempt_at);
  if (delivery.waiting_for === "send_hours") {
    return expiresFirst(delivery) ? `It expires ${relative(delivery.expires_at)}.` : `Its next attempt is ${due}.`;
  }
  return `It ${due.endsWith("ago") ? "was" : "is"} due ${due}.`;
}

/** For a delivery's `obstacle` or `replay_obstacle`, which it may lack. */
export const obstacleText = (obstacle) =>
  obstacle && sentences(obstacle.text, obstacle.until && `That is ${relative(obstacle.until)}.`);
