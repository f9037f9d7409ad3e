// Sending a test delivery.

import { field, textInput } from "../../common/dialog.js";
import { h } from "../../common/dom.js";
import { ApiError } from "../../common/http.js";
import { button } from "../../common/widgets.js";
import { api } from "../core/api.js";
import { go, isInView } from "../core/router.js";
import { lacks } from "../core/session.js";
import { EVERY_TENANT } from "../core/tenants.js";
import { openDialog } from "../ui/tenant-dialog.js";

const TAG = "console-test";
const MAX_SUGGESTED = 200;
const IS_LOCAL = ["127.0.0.1", "localhost", "[::1]"].includes(location.hostname);

export function sendTestButton(tenant, endpoint) {
  if (tenant === EVERY_TENANT) return null;
  return button("Send a test", () => ask(tenant, endpoint), { iconName: "plus", forbidden: lacks("write") });
}

async function ask(tenant, endpoint) {
  const idempotencyKey = crypto.randomUUID(); // Trying again after a lost answer sends one test, not two.
  const value = endpoint ?? (IS_LOCAL ? `${location.origin}/_dev/inbox` : "");
  const suggestions = h("datalist", { id: "endpoint-names" });
  const to = textInput("to", { value, required: true, list: suggestions.id, "data-fields": "url endpoint" });
  const payload = h("textarea", { name: "payload", rows: 5, spellcheck: "false" }, '{"type": "test"}');
  openDialog({
    tenant,
    title: "Send a test",
    content: [
      field("To", to, "A URL, or an endpoint's name."),
      suggestions,
      field("Send after", textInput("delay", { placeholder: "0s" }), "Such as 90s, 1h30m or 3d. Empty means now."),
      field("Payload", payload, `JSON. This is a real, signed delivery, tagged ${TAG}.`),
    ],
    confirm: "Send",
    async submit(values) {
      const { id } = await api(tenant).post("deliveries", requestText(values), { idempotencyKey });
      if (isInView(tenant)) go(`deliveries/${id}`, { tenant });
      return "The test is scheduled.";
    },
  });
  const { items } = await api(tenant).collect("endpoints", {}, MAX_SUGGESTED);
  suggestions.append(...items.map(({ name }) => h("option", { value: name })));
}

/** Inserts the payload as the text that was typed, because parsing it would round long numbers. */
function requestText({ to, delay, payload }) {
  const destination = /[./]/.test(to) ? "url" : "endpoint";
  const text = JSON.stringify({ [destination]: to.trim(), delay: delay.trim() || undefined, tag: TAG });
  if (!payload.trim()) return text;
  try {
    JSON.parse(payload);
  } catch (error) {
    throw new ApiError(`The payload is not JSON: ${error.message}`, 0, "payload");
  }
  return `${text.slice(0, -1)},"payload":${payload}}`;
}
