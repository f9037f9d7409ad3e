// What a delivery is, and how it stands.

import { now } from "../../common/clock.js";
import { visible } from "../../common/format.js";
import { labelledBadge } from "../../common/widgets.js";

const IMMINENT_MS = 30_000;
const LABELS = {
  scheduled: "Queued",
  retrying: "Will retry",
  held: "Waiting",
  sending: "Sending",
  awaiting_receipt: "In progress",
  delivered: "Delivered",
  dead: "Failed",
};

export const progressOf = ({ state, can_resend: canResend }) => (state === "scheduled" && canResend ? "retrying" : state);
export const deliveryBadge = (delivery) => labelledBadge(LABELS[progressOf(delivery)], progressOf(delivery));
export const eventOf = ({ is_test: isTest, topic }) => (isTest ? "Test" : visible(topic ?? "Webhook"));
export const statusText = (status) => (status ? `HTTP ${status}` : "No answer");

/** Whether it is worth watching closely. One that is long overdue is not. */
export const isUnderWay = ({ state, next_attempt_at: nextAt }) =>
  state === "sending" || Math.abs(Date.parse(nextAt) - now()) < IMMINENT_MS;
