// An endpoint's signing secret. It is fetched only when asked for, and forgotten with the page.

import { field, openForm } from "../../common/dialog.js";
import { h } from "../../common/dom.js";
import { toast } from "../../common/toast.js";
import { button, card } from "../../common/widgets.js";
import { get, post } from "../core/api.js";
import { canChange } from "../core/link.js";
import { currentRoute, redraw } from "../core/router.js";
import { pageLink } from "./frame.js";

const OVERLAPS = { "24h": "For 24 hours", "1h": "For 1 hour", "7d": "For 7 days", "0s": "Not at all (it has leaked)" };

let revealed = null;

export function hideSecret() {
  revealed = null;
}

function reveal(name, secret) {
  if (currentRoute().name !== name) return;
  revealed = secret;
  redraw();
}

const read = async (name) => (await get(`/endpoints/${name}/secret`)).secret;

export function secretCard({ name }) {
  const about = h("p.quiet", "Every webhook is signed with it, so your server can tell that it is genuine. ",
    pageLink("How to verify a signature", "verify"));
  if (!canChange()) {
    const why = h("p", "A view-only link does not show the secret.");
    return card("Signing secret", null, h("div.padded.stack", why, about));
  }
  const hidden = h("pre.quiet", { role: "img", "aria-label": "Hidden" }, `whsec_${"•".repeat(24)}`);
  const toggle = async () => reveal(name, revealed ? null : await read(name));
  return card("Signing secret", null,
    h("div.padded.stack",
      revealed ? h("pre.secret", revealed) : hidden,
      h("div.actions",
        button(revealed ? "Hide" : "Reveal", toggle, { id: "reveal" }),
        button("Copy", () => copy(name), { iconName: "copy" }),
        button("Rotate", () => rotate(name), { iconName: "replay" })),
      about));
}

async function copy(name) {
  const secret = await read(name);
  try {
    await navigator.clipboard.writeText(secret);
    toast("Copied the secret.");
  } catch {
    reveal(name, secret);
    toast("Your browser did not allow copying. Select the secret, and copy it yourself.", "warning");
  }
}

function rotate(name) {
  const options = Object.entries(OVERLAPS).map(([value, label]) => h("option", { value }, label));
  openForm({
    title: "Rotate the signing secret?",
    content: [
      h("p", "You get a new secret. For a while each webhook is signed with both, so you can switch without losing any."),
      field("Keep the old secret working", h("select", { name: "overlap" }, options),
        "After that, a server that still has the old secret will reject every webhook."),
    ],
    confirm: "Rotate",
    async submit({ overlap }) {
      reveal(name, null); // If the answer is lost, what was shown may be the old one.
      reveal(name, (await post(`/endpoints/${name}/secret/rotate`, { overlap })).secret);
      return "The secret is new. Give it to your server.";
    },
  });
}
