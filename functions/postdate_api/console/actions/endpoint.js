// Pausing and resuming an endpoint.

import { post } from "../core/api.js";
import { h } from "../core/dom.js";
import { lacks } from "../core/session.js";
import { checkbox, openDialog } from "../ui/dialog.js";
import { button } from "../ui/widgets.js";

export function pauseOrResume(endpoint) {
  const [label, act, iconName] = endpoint.state === "active" ? ["Pause", pause, "pause"] : ["Resume", resume, "play"];
  return button(label, () => act(endpoint), { iconName, forbidden: lacks("admin") });
}

function pause({ name }) {
  openDialog({
    title: `Pause ${name}?`,
    content: h("p", "Its deliveries are held as they fall due, and spend no attempts. They can still expire."),
    confirm: "Pause",
    submit: () => post(`endpoints/${name}/pause`).then(() => `Paused ${name}.`),
  });
}

function resume({ name }) {
  openDialog({
    title: `Resume ${name}?`,
    content: [
      h("p", "Held deliveries go out within its limits. Dead letters stay dead until you replay them."),
      checkbox("retry_now", "Also send those that are waiting to retry"),
    ],
    confirm: "Resume",
    async submit(values) {
      await post(`endpoints/${name}/resume`, { retry_now: Boolean(values.retry_now) });
      return `Resumed ${name}.`;
    },
  });
}
