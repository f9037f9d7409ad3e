// How to verify a signature. A test runs each example against a real request.

import { h } from "../../common/dom.js";
import { card, copyButton, tabs } from "../../common/widgets.js";
import { href } from "../core/router.js";

// They are indented so that their imports are not taken for this module's.
const EXAMPLES = {
  "Node.js": String.raw`
    import { createHmac, timingSafeEqual } from "node:crypto";

    // body: the request's raw bytes. headers: with lower-case names.
    function isGenuine(secret, body, headers) {
      const id = headers["webhook-id"];
      const time = headers["webhook-timestamp"];
      if (!(Math.abs(Date.now() / 1000 - time) <= 300)) return false;
      const bytes = Buffer.from(secret.replace("whsec_", ""), "base64");
      const hmac = createHmac("sha256", bytes).update(id + "." + time + ".");
      const wanted = Buffer.from("v1," + hmac.update(body).digest("base64"));
      // There are several signatures while a secret is being rotated.
      return (headers["webhook-signature"] ?? "").split(" ")
        .map((text) => Buffer.from(text))
        .some((got) => got.length === wanted.length && timingSafeEqual(got, wanted));
    }`,
  Python: String.raw`
    # pip install standardwebhooks
    from standardwebhooks import Webhook, WebhookVerificationError

    # body: the request's raw bytes.
    def is_genuine(secret, body, headers):
        try:
            Webhook(secret).verify(body, dict(headers), json_parse=False)
        except (WebhookVerificationError, ValueError):
            return False
        return True`,
};

export function verifyCard(title, path, { language }) {
  const chosen = Object.hasOwn(EXAMPLES, language) ? language : "Node.js";
  const code = EXAMPLES[chosen].replace(/^ {4}/gm, "").trim();
  const tab = (each) => [each, href(path, { language: each }), each === chosen];
  return card(title, null,
    h("div.padded.stack",
      h("p", "Anyone can send a request to your URL, so check each one with the endpoint's signing secret before you "
        + "parse it. Signatures follow the Standard Webhooks specification, which has libraries for most languages."),
      h("div.example-head", tabs("Language", Object.keys(EXAMPLES).map(tab)), copyButton("Copy", code)),
      h("pre.example", { tabindex: 0, role: "group", "aria-label": `Example in ${chosen}` }, code)));
}
