// The buttons on a delivery's page, and their dialogs.

import { now } from "../../common/clock.js";
import { field, textInput, timeInput } from "../../common/dialog.js";
import { h } from "../../common/dom.js";
import { exactly, hasPassed, relative, sentences, words } from "../../common/format.js";
import { ApiError } from "../../common/http.js";
import { button } from "../../common/widgets.js";
import { api, unlessMissing } from "../core/api.js";
import { startOf } from "../core/filter.js";
import { lacks } from "../core/session.js";
import { urlText } from "../ui/explain.js";
import { link } from "../ui/links.js";
import { sendHoursText } from "../ui/message.js";
import { openDialog } from "../ui/tenant-dialog.js";
import { obstacleText } from "../ui/waiting.js";

const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const RUN_GOES_ON = "It is a schedule's batch. Its run has failed, and goes on only once the batch is delivered.";

export function deliveryActions(delivery) {
  const { state, finished_at: isFinished } = delivery;
  // Each of these is false, or the reason that a button cannot be used.
  const immovable = !["scheduled", "held"].includes(state) && "Only a scheduled or held delivery can be moved.";
  const held = state === "held" && "It is held, and goes as soon as what it waits for allows.";
  const unfinished = !isFinished && "Only a finished delivery can be replayed.";
  const nothingStored = (delivery.erased || !(delivery.url || delivery.endpoint)) && "Nothing is stored to send.";
  const ended = ["delivered", "cancelled"].includes(state) && `It has been ${state} already.`;
  const cancelling = delivery.cancel_requested && "It is being cancelled.";
  const action = (label, act, iconName, why, kind) =>
    button(label, () => act(delivery), { iconName, kind, forbidden: lacks("write") || why });
  return [
    action("Send now", sendNow, "send", immovable || held),
    action("Reschedule", reschedule, "clock", immovable),
    action("Cancel", cancel, "barred", ended || cancelling),
    action("Replay", replay, "replay", unfinished || nothingStored, state === "dead" ? "primary" : "plain"),
    state === "cancelled" && delivery.reason !== "superseded" && action("Undo cancel", undo, "replay", nothingStored),
  ];
}

const dueText = (time) => `${relative(time)}, at ${exactly(time)}`;
const dueSentence = (time) => (Date.parse(time) > now() ? `It is due ${dueText(time)}.` : "It is due now.");
const endpointNamedBy = async ({ tenant, endpoint: name }) =>
  name && api(tenant).get(`endpoints/${name}`).catch(unlessMissing);
const reread = ({ tenant, id }) => api(tenant).get(`deliveries/${id}`);

/** Read again as a dialog opens, because its endpoint may have changed since the page was drawn. */
const obstacleOf = async (delivery, which = "obstacle") => obstacleText((await reread(delivery))[which]);

/** An obstacle is about now, so it says nothing of an attempt that comes after it ends. */
function outlook({ obstacle, next_attempt_at: nextAt, waiting_for: waitingFor, explanation }) {
  const isOverByThen = obstacle?.until && Date.parse(obstacle.until) <= Date.parse(nextAt);
  return sentences(waitingFor === "send_hours" && explanation.text, !isOverByThen && obstacleText(obstacle));
}

/** A dialog describes the delivery as it was when it opened, so it must not act on one that has changed since. */
async function requireUnchanged(shown) {
  const story = ({ finished_at: finishedAt, attempts, history, erased }) =>
    JSON.stringify([finishedAt, attempts.at(-1)?.number, history, erased]);
  const current = await reread(shown);
  if (story(current) !== story(shown)) throw changedError(current);
}

function changedError({ state }) {
  const current = words(state).toLowerCase();
  return new Error(`It has changed since this opened, and is now ${current}. Close this and look at its timeline.`);
}

async function move(delivery, body) {
  await requireUnchanged(delivery);
  return api(delivery.tenant).call("PATCH", `deliveries/${delivery.id}`, { body });
}

/**
 * A bulk replay of one id. Unlike a single replay it takes conditions, which the server checks as it writes: that the
 * delivery is in the same state, and has not finished again. Returns the delivery as it is after.
 */
async function replayIfUnchanged({ tenant, id, state, finished_at: finishedAt }, options) {
  const { count } = await api(tenant).post("bulk/replay", { ids: [id], state, until: finishedAt, ...options });
  const current = await reread({ tenant, id });
  if (count) return current;
  const hasJustExpired = current.finished_at === finishedAt && hasPassed(current.expires_at);
  throw hasJustExpired ? new Error("It has expired since this opened. Close this and try again.") : changedError(current);
}

async function sendNow(delivery) {
  const [endpoint, obstacle] = await Promise.all([endpointNamedBy(delivery), obstacleOf(delivery)]);
  const hasLimits = endpoint?.rate_limit || endpoint?.max_concurrency;
  const caveat = obstacle ?? (hasLimits && "Like any other, it is held if its endpoint is at a limit.");
  openDialog({
    tenant: delivery.tenant,
    title: obstacle ? "Make it due now?" : "Send it now?",
    content: h("p", sentences(dueSentence(delivery.next_attempt_at), caveat)),
    confirm: obstacle ? "Make it due now" : "Send now",
    submit: () => move(delivery, { delay: 0 }).then(() => sentences("It is due now.", caveat)),
  });
}

async function reschedule(delivery) {
  const current = await reread(delivery);
  const { obstacle, send_hours: hours, spread } = current;
  const rules = sentences(
    hours && `Its send hours are ${sendHoursText(hours)}. Moved outside them, it waits for the next opening.`,
    spread && "Its spread is not added to the time that you give.",
  );
  const delay = textInput("delay", { placeholder: "90s, 1h30m, 3d" });
  const at = timeInput("at");
  let questionedTime = null; // A past time that the user has been warned of.
  function onInput(other) {
    other.value = "";
    questionedTime = null;
    yes.textContent = "Reschedule";
  }
  delay.addEventListener("input", () => onInput(at));
  at.addEventListener("input", () => onInput(delay));
  const expiry = delivery.expires_at ? `It expires ${dueText(delivery.expires_at)}.` : "It has no expiry.";
  const { yes } = openDialog({
    tenant: delivery.tenant,
    title: "Reschedule",
    content: [
      h("p", sentences(dueSentence(delivery.next_attempt_at), outlook(current))),
      rules && h("p", rules),
      field("Send after", delay, "Counted from now."),
      field("Or send at", at, `In your time zone, ${ZONE}.`),
      field("Expiry", timeInput("expires_at"), `Optional. ${expiry}`),
    ],
    confirm: "Reschedule",
    async submit(values) {
      const given = Object.fromEntries(Object.entries(values).filter(([, value]) => value.trim()));
      if (!Object.keys(given).length) throw new Error("Give a delay, a time or an expiry.");
      if (given.at && hasPassed(given.at) && given.at !== questionedTime) {
        questionedTime = given.at;
        yes.textContent = obstacle ? "Make it due now" : "Send now";
        const effect = obstacle ? "be due now, but not sent yet. Move it?" : "be sent now. Send it?";
        throw new ApiError(`${exactly(given.at)} was ${relative(given.at)}, so it would ${effect}`, 0, "at");
      }
      const moved = await move(delivery, { ...given, timezone: ZONE });
      const newExpiry = given.expires_at && `It expires ${dueText(moved.expires_at)}.`;
      return sentences(dueSentence(moved.next_attempt_at), newExpiry, outlook({ ...moved, obstacle }));
    },
  });
}

function cancel({ tenant, id, state, order_key: orderKey, schedule }) {
  const effect = sentences(
    state === "dead" ? "It stops counting as a dead letter." : "No further attempt will be made.",
    state !== "dead" && orderKey && "Later ones with its order key no longer wait for it.",
  );
  const wayBack = schedule && state !== "dead" ? runEndsNote(schedule) : h("p", sentences(
    "You can undo this for as long as its record is kept.",
    state === "awaiting_receipt" && "But its receiver is told to stop, so an undo retries it as after an unknown outcome.",
  ));
  openDialog({
    tenant,
    title: "Cancel this delivery?",
    content: [h("p", effect), wayBack],
    confirm: "Cancel delivery",
    kind: "danger",
    async submit() {
      const after = await api(tenant).call("DELETE", `deliveries/${id}`);
      return after.state === "cancelled" ? "Cancelled." : "An attempt is in flight. If it fails, none will follow.";
    },
  });
}

function runEndsNote(schedule) {
  return h("p",
    "It is a schedule's batch, so the cancel ends its run as failed, and the next run can start. ",
    "To go on from its cursor, retry the run on the page of ", link(schedule, `schedules/${schedule}`), ".");
}

async function replay(delivery) {
  const { id, state, due_at: dueAt, expires_at: expiresAt } = delivery;
  const isExpired = hasPassed(expiresAt);
  const isDueLater = Date.parse(dueAt) > now();
  const [endpoint, inTheWay] = await Promise.all([endpointNamedBy(delivery), obstacleOf(delivery, "replay_obstacle")]);
  const obstacle = sentences(delivery.order_key && "It joins the end of its order queue.", inTheWay);
  const verb = obstacle ? "due" : "sent";
  const timing = isDueLater ? `It keeps its due time, and is ${verb} ${dueText(dueAt)},` : `It is ${verb} again now,`;
  const idempotencyKey = crypto.randomUUID();
  openDialog({
    tenant: delivery.tenant,
    title: "Replay this delivery?",
    content: [
      h("p", sentences(timing, "with the same id and a fresh set of attempts.", obstacle)),
      delivery.endpoint && currentEndpointNote(delivery.endpoint, endpoint),
      state === "delivered" && h("p", "It was delivered. A receiver that does not deduplicate will act on it twice."),
      isExpired && h("p", h("strong", `It expired ${relative(expiresAt)}.`), " Replaying it removes its expiry."),
    ],
    confirm: isExpired ? "Replay although expired" : "Replay",
    async submit() {
      await requireUnchanged(delivery);
      const options = { ignore_expiry: isExpired };
      const after = state === "dead"
        ? await replayIfUnchanged(delivery, options)
        : await api(delivery.tenant).post(`deliveries/${id}/replay`, options, { idempotencyKey });
      const nextAt = after.next_attempt_at;
      return isDueLater && nextAt ? `Replayed. It is due ${dueText(nextAt)}.` : "Replayed.";
    },
  });
}

async function undo(delivery) {
  const wasDead = delivery.history.findLast(({ action }) => action !== "cancelled")?.action === "dead";
  const isExpired = !wasDead && hasPassed(delivery.expires_at);
  const obstacle = !wasDead && await obstacleOf(delivery);
  openDialog({
    tenant: delivery.tenant,
    title: "Undo the cancel?",
    content: [
      h("p", wasDead ? "It was a dead letter, and becomes one again. It is not sent." : undoEffect(delivery)),
      obstacle && h("p", h("strong", obstacle)),
      delivery.schedule && h("p", RUN_GOES_ON),
      isExpired && h("p", h("strong", `It expired ${relative(delivery.expires_at)}.`), " Sending it removes its expiry."),
    ],
    confirm: isExpired ? "Restore although expired" : "Restore",
    async submit() {
      await requireUnchanged(delivery);
      const after = await replayIfUnchanged(delivery, { ignore_expiry: isExpired });
      if (after.state === "dead") return `Restored, as a dead letter: ${words(after.reason).toLowerCase()}.`;
      const due = after.next_attempt_at && dueSentence(after.next_attempt_at);
      return sentences("Restored.", due, outlook(after));
    },
  });
}

function undoEffect(delivery) {
  const { attempts, order_key: orderKey, receipt_timeout: receiptTimeout } = delivery;
  const last = attempts.findLast(({ started_at: startedAt }) => Date.parse(startedAt) >= startOf(delivery));
  const awaitedReceipt = receiptTimeout && last?.outcome === "accepted" && !last.receipt;
  const effect = awaitedReceipt
    ? "It awaited a receipt, and the cancel told its receiver to stop. So it is retried as after an unknown outcome, or "
      + "becomes a dead letter if its settings allow no retry. The receiver may get it twice."
    : "It gets back its next attempt, which is due now if its time has passed, and the attempts that it had left.";
  return sentences(effect, orderKey && "Under its order key, it goes ahead of later ones that have had no attempt.");
}

/** A replay goes to the endpoint that has the name now, which may not be the one that the delivery was made for. */
function currentEndpointNote(name, endpoint) {
  if (!endpoint) return h("p", h("strong", `The endpoint ${name} was deleted.`), " Create it again before you replay.");
  return h("p", `It goes to the endpoint that is named ${name} now: `, urlText(endpoint.arn ?? endpoint.url));
}
