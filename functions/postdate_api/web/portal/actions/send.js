// Sending: a test, one delivery again, or all that an endpoint missed.

import { now } from "../../common/clock.js";
import { field, openForm, timeInput } from "../../common/dialog.js";
import { h } from "../../common/dom.js";
import { sentences } from "../../common/format.js";
import { refresh } from "../../common/refreshing.js";
import { toast } from "../../common/toast.js";
import { button } from "../../common/widgets.js";
import { post } from "../core/api.js";
import { currentRoute, go } from "../core/router.js";

export function testButton({ name, state }) {
  async function send() {
    const { id } = await post(`/endpoints/${name}/test`);
    if (currentRoute().name === name) go(`delivery/${id}`);
  }
  return state !== "disabled" && button("Send a test", send, { iconName: "send" });
}

export function resendButton({ id, state }) {
  async function resend() {
    await post(`/deliveries/${id}/resend`);
    toast("It will be sent again.");
    refresh();
  }
  return button(state === "scheduled" ? "Retry now" : "Resend", resend, { iconName: "replay", kind: "primary" });
}

export const recoverButton = (endpoint, label, kind) =>
  button(label, () => recover(endpoint, label), { iconName: "replay", kind });

function recover({ name, state, health }, label) {
  const isOff = state === "disabled";
  const isStuck = isOff || health.status === "failing";
  const since = timeInput("since", { step: 60, required: true, disabled: true });
  const sinceField = field("Failed since", since, "In your own time zone.");
  sinceField.hidden = true;
  function onchange({ target }) {
    sinceField.hidden = since.disabled = target.value !== "since";
  }
  const choice = (value, text) =>
    h("label.checkbox", h("input", { type: "radio", name: "which", value, checked: value === "all", onchange }), text);
  const effect = sentences(
    isOff ? "This turns the endpoint on again." : "Webhooks that are waiting or due to be retried are sent now.",
    "Make sure first that your server is ready.",
    state === "paused" && "Nothing goes out until the provider ends the pause.",
  );
  openForm({
    title: isOff ? "Turn this endpoint on?" : isStuck ? "Retry now?" : "Resend failed webhooks?",
    content: [
      h("p", effect),
      h("fieldset.field",
        h("legend", "Which failed webhooks should be sent again?"),
        choice("all", "All of them"),
        choice("since", "Those since a time"),
        isStuck && choice("none", "None")),
      sinceField,
    ],
    confirm: label,
    async submit({ which }) {
      const from = { since: Date.parse(since.value), none: now() }[which];
      if (which === "since" && from > now()) throw new Error("That time is still to come. Choose an earlier one.");
      await post(`/endpoints/${name}/recover`, { since: from && new Date(from).toISOString() });
      const done = isOff ? "The endpoint is on." : isStuck && "Retrying what was waiting.";
      return sentences(done, which !== "none" && "Any that failed will be sent again.");
    },
  });
}
