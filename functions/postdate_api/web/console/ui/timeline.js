// A delivery's life: its creation, each attempt with the receiver's answer, its history, and what comes next.

import { h } from "../../common/dom.js";
import { duration, exactly, plural, relative, secondsBetween, visible, words } from "../../common/format.js";
import { lookOf, step } from "../../common/widgets.js";
import { lacks } from "../core/session.js";
import { answerOf, keyName, urlText } from "./explain.js";
import { expiresFirst } from "./waiting.js";

const OUTCOMES = {
  accepted: "Accepted",
  transient: "Temporary failure",
  permanent: "Permanent failure",
  unknown: "Unknown whether it arrived",
};
const CHECKS = {
  received: "The check URL said that it had arrived, so it was not sent again.",
  not_received: "The check URL said that it had not arrived.",
  unanswered: "The check URL gave no clear answer, so nothing was sent.",
};
const CHANGE_ICONS = { moved: "clock", replaced: "plus", replayed: "replay", restored: "replay" };

export function timeline(delivery) {
  const created = step({ tone: "plain", iconName: "plus" }, "Created", delivery.created_at);
  const history = [...delivery.history];
  const last = history.at(-1);
  // The ending is after the finish time if the cancel of a dead letter was undone.
  const ending = last?.action === delivery.state && last.at >= delivery.finished_at ? history.pop() : null;
  const steps = [];
  delivery.attempts.forEach((attempt, place) => {
    while (history.length && isBefore(history[0], attempt)) steps.push(historyStep(history.shift()));
    steps.push(attemptSteps(attempt, delivery.attempts[place - 1], delivery));
  });
  const scope = delivery.path ? "admin" : "write";
  const hidesResponses = lacks(scope) && delivery.attempts.some(({ status }) => status);
  return [
    h("ol.timeline", created, steps, history.map(historyStep), currentStep(delivery, ending)),
    hidesResponses && h("p.quiet.padded", `Response bodies are shown only to a key with the scope ${scope}.`),
  ];
}

/** Within one millisecond, an attempt comes after what set it off and before the ending that it led to. */
function isBefore({ at, action }, attempt) {
  const seconds = secondsBetween(at, attempt.started_at);
  return seconds > 0 || (seconds === 0 && !["dead", "cancelled"].includes(action));
}

const withReason = (word, reason) => words(word) + (reason ? `: ${words(reason).toLowerCase()}` : "");
const byWhom = (event) => event?.by && h("p.quiet", "By the key ", keyName(event.by));

function historyStep(event) {
  const { action, at, reason, from, to } = event;
  const look = action in CHANGE_ICONS ? { tone: "plain", iconName: CHANGE_ICONS[action] } : lookOf(action);
  const move = from && to && h("p", `From ${exactly(from)} to ${exactly(to)}.`);
  return step(look, withReason(action, reason), at, move, byWhom(event));
}

function attemptSteps(attempt, previous, delivery) {
  const look = lookOf(attempt.outcome);
  const unlisted = attempt.number - (previous?.number ?? 0) - 1;
  const notes = [
    OUTCOMES[attempt.outcome],
    attempt.duration_ms !== null && `took ${duration(attempt.duration_ms / 1000)}`,
    wait(attempt, previous, delivery),
    attempt.receipt && `receipt: ${attempt.receipt}`,
  ];
  const title = [`Attempt ${attempt.number} `, h(`span.badge.${look.tone}`, answerOf(attempt))];
  return [
    unlisted > 0 && step(lookOf("skipped"), `${plural(unlisted, "attempt")} no longer kept`),
    step(look, title, attempt.started_at,
      h("p.quiet", notes.filter(Boolean).join(" · ")),
      attempt.url && h("p.quiet", "URL: ", urlText(attempt.url)),
      attempt.check && h("p", CHECKS[attempt.check]),
      attempt.error && h("p", visible(attempt.error)),
      attempt.location && h("p", "Location: ", urlText(attempt.location)),
      attempt.response && h("pre", { tabindex: 0 }, visible(attempt.response)),
      attempt.request_id && h("p.quiet", "Request id ", h("code", visible(attempt.request_id)))),
  ];
}

function wait(attempt, previous, delivery) {
  const seconds = secondsBetween(previous?.started_at ?? delivery.due_at, attempt.started_at);
  if (seconds <= 0) return null; // The due time was changed after this attempt.
  return `${duration(seconds, 2)} after ${previous ? `attempt ${previous.number}` : "it was due"}`;
}

function currentStep(delivery, ending) {
  const { state, reason, next_attempt_at: nextAt, receipt_due_at: receiptAt } = delivery;
  const look = lookOf(state);
  const next = `Attempt ${(delivery.attempts.at(-1)?.number ?? 0) + 1}`;
  switch (state) {
    case "scheduled":
      if (expiresFirst(delivery)) return step(look, `It expires ${relative(delivery.expires_at)}`, delivery.expires_at);
      return step(look, `${next} is due ${relative(nextAt)}`, nextAt);
    case "held":
      return step(look, `${next} is held`, nextAt);
    case "sending":
      return step(look, `${next} is in flight`);
    case "awaiting_receipt":
      return step(look, `A receipt is due ${relative(receiptAt)}`, receiptAt);
    default:
      return step(look, withReason(state, reason), ending?.at ?? delivery.finished_at, byWhom(ending));
  }
}
