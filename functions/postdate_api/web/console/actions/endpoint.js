// Pausing and resuming an endpoint, and retrying what waits for it.

import { checkbox, field, textInput } from "../../common/dialog.js";
import { h } from "../../common/dom.js";
import { relative, sentences, total, visible } from "../../common/format.js";
import { button } from "../../common/widgets.js";
import { api } from "../core/api.js";
import { lacks } from "../core/session.js";
import { heldCount } from "../ui/endpoint-facts.js";
import { openDialog } from "../ui/tenant-dialog.js";
import { replayDeadLettersButton } from "./bulk.js";

const MAX_NOTE_LENGTH = 200;
const EXTRA_ATTEMPT = "Resuming closes its breaker, so those that are waiting to retry are sent now too, as an extra "
  + "attempt. A retry keeps its time only if it has had an extra attempt before, is set not to retry an unknown "
  + "outcome, or waits for a Retry-After or for a time that you set.";

export function pauseOrResume(endpoint) {
  const [label, act, iconName] = endpoint.state === "active" ? ["Pause", pause, "pause"] : ["Resume", resume, "play"];
  return button(label, () => act(endpoint), { iconName, forbidden: lacks("admin") });
}

export function retryNowButton({ tenant, name, state }) {
  const forbidden = lacks("admin") || (state !== "active" && `It is ${state}. Resume offers the same.`);
  return button("Retry now", () => retryNow(tenant, name), { iconName: "send", forbidden });
}

/** Gives a paragraph that fills in once the counts have come, and a promise of the dead letters' count or null. */
function countDeliveries(endpoint) {
  const summary = h("p", { role: "status" }, "Counting…");
  const count = (state) => api(endpoint.tenant).get("counts", { state, endpoint: endpoint.name });
  const deadLetters = Promise.all([count("retrying"), count("dead")]).then(
    ([retrying, dead]) => {
      const waiting = `It has ${heldCount(endpoint)} held, and ${total(retrying)} waiting to retry.`;
      const replay = dead.total > 0 && `This does not send its ${deadLettersText(dead)}. A replay is offered next.`;
      summary.textContent = sentences(waiting, replay);
      return dead;
    },
    () => {
      summary.textContent = "Its deliveries could not be counted. Dead letters stay dead until you replay them.";
      return null;
    },
  );
  return { summary, deadLetters };
}

const deadLettersText = (dead) => `${total(dead)} dead letter${dead.total === 1 ? "" : "s"}`;

/** The result of a resume or a retry. Neither sends dead letters, so it offers their replay. */
function withReplay(message, endpoint, dead) {
  if (!dead?.total) return message;
  return { message: `${message} It has ${deadLettersText(dead)}.`, nextStep: replayDeadLettersButton(endpoint, dead.total) };
}

async function retryNow(tenant, name) {
  const { get, post } = api(tenant);
  const endpoint = await get(`endpoints/${name}`); // The page may be half a minute old.
  const { summary, deadLetters } = countDeliveries(endpoint);
  const effect = sentences(
    endpoint.health.breaker_open && "This closes its breaker.",
    endpoint.backing_off_until && "This ends the back-off that the receiver asked for.",
    "What is held or waiting to retry is sent within its limits. Each spends an attempt, so fix the cause first.",
  );
  openDialog({
    tenant,
    title: `Retry ${name} now?`,
    content: [summary, h("p", effect)],
    confirm: "Retry now",
    async submit() {
      // The API retries as part of a resume, which must not undo a pause that was made after this page was drawn.
      const { state } = await get(`endpoints/${name}`);
      if (state !== "active") throw new Error(`It is now ${state}. Close this, and resume it if it should go on.`);
      const after = await post(`endpoints/${name}/resume`, { retry_now: true });
      return withReplay(`Retrying what waits for ${name}.`, after, await deadLetters);
    },
  });
}

function pause({ tenant, name }) {
  openDialog({
    tenant,
    title: `Pause ${name}?`,
    content: [
      h("p", "Its deliveries are held as they fall due, and spend no attempts. They can still expire."),
      field("Note", textInput("note", { maxlength: MAX_NOTE_LENGTH }),
        `Optional, up to ${MAX_NOTE_LENGTH} characters. Why, for whoever finds it paused. Any key can read it.`),
    ],
    confirm: "Pause",
    async submit({ note }) {
      await api(tenant).post(`endpoints/${name}/pause`, { note: note.trim() || undefined });
      return `Paused ${name}.`;
    },
  });
}

async function resume({ tenant, name }) {
  const { get, post } = api(tenant);
  const endpoint = await get(`endpoints/${name}`); // The page may be half a minute old.
  const { stopped, health, backing_off_until: until } = endpoint;
  const { summary, deadLetters } = countDeliveries(endpoint);
  const [retries, choice] = health.breaker_open
    ? [EXTRA_ATTEMPT, "Send every waiting retry instead, and spend one of its attempts"]
    : ["Those that are waiting to retry keep their times.", "Also send those that are waiting to retry"];
  const backOff = until && `The receiver asked us to wait, so sending starts ${relative(until)} unless you tick the box.`;
  openDialog({
    tenant,
    title: `Resume ${name}?`,
    content: [
      stopped?.note && h("p", `It was paused with the note “${visible(stopped.note)}”.`),
      summary,
      h("p", sentences("Held deliveries go out within its limits.", backOff)),
      h("p", retries),
      checkbox("retry_now", choice),
    ],
    confirm: "Resume",
    async submit(values) {
      const after = await post(`endpoints/${name}/resume`, { retry_now: Boolean(values.retry_now) });
      return withReplay(`Resumed ${name}.`, after, await deadLetters);
    },
  });
}
