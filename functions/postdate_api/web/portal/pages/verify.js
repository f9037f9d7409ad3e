// What a server has to do to receive webhooks.

import { h } from "../../common/dom.js";
import { card, pageHeading } from "../../common/widgets.js";
import { pageLink } from "../ui/frame.js";
import { verifyCard } from "../ui/verify-example.js";

export const title = () => "Receiving webhooks";
export const load = () => null;

export function render(_, { query }) {
  return [
    pageHeading({ parentLink: pageLink("Endpoints", ""), title: title() }),
    verifyCard("Verify the signature", "verify", query),
    card("Answer it", null,
      h("div.padded",
        h("ul.bullets.stack",
          h("li", "Answer with a 2xx status as soon as you have stored the webhook. Do slow work afterwards."),
          h("li", "After a 5xx, 408 or 429 status, or no answer, it is usually retried. Redirects are not followed."),
          h("li", "A webhook may arrive twice. Its ", h("code", "webhook-id"),
            " header stays the same, so you can skip a repeat."),
          h("li", "An endpoint that answers 410, or keeps failing for five days, is turned off until you turn it on.")))),
  ];
}
