// What surrounds every page, and what is shown in place of one that cannot be loaded.

import { now } from "../../common/clock.js";
import { h } from "../../common/dom.js";
import { inFormWords } from "../../common/form-errors.js";
import { relative, visible } from "../../common/format.js";
import { icon } from "../../common/icons.js";
import { button, empty, labelledBadge, notice } from "../../common/widgets.js";
import { currentLink, hasEnded, wayBack } from "../core/link.js";
import { href } from "../core/router.js";

const EXPIRY_WARNING_MS = 5 * 60_000;

export const siteTitle = () => visible(wayBack().title || "Webhooks");
export const pageLink = (text, path, query) => h("a", { href: href(path, query) }, text);

function returnLink(kind) {
  const { returnUrl } = wayBack();
  if (!URL.canParse(returnUrl)) return null;
  const label = ["Back", h("span.whither", ` to ${new URL(returnUrl).hostname}`)];
  return h(`a.button.back.${kind}`, { href: returnUrl }, icon("previous"), h("span.line", label));
}

export function frame(key, warning, content) {
  const link = currentLink();
  return [
    h("header.top",
      h("div",
        h(link ? "a.site.line" : "span.site.line", { href: link && href("") }, siteTitle()),
        link?.read_only && labelledBadge("View only", "view_only"),
        returnLink("subtle"))),
    h("main", { tabindex: -1 },
      h("div.warnings", warning, link && expiryWarning(link)),
      h("div.page", { "data-key": key }, content)),
  ];
}

function expiryWarning({ expires_at: expiresAt }) {
  const leftMs = Date.parse(expiresAt) - now();
  if (leftMs > EXPIRY_WARNING_MS) return null;
  const title = `This link ${leftMs > 0 ? "expires" : "expired"} ${relative(expiresAt)}`;
  return notice("info", title, "For more time, go back to the site that sent you here and open this page again.");
}

export function noLink({ wasChanging } = {}) {
  const [title, why] = hasEnded()
    ? ["This link has expired or is no longer valid", "For your security, a link works for a short time only."]
    : ["This page needs a link", "Its address alone does not open it, so a bookmark or a copied address will not work."];
  return h("div.card.empty.alone", { role: "alert" },
    icon("clock"),
    h("h1", title),
    h("p", `${why} To get a new link, go back to the site that sent you here and open its webhook settings again.`),
    wasChanging && h("p", h("strong", "Your last change was not made.")),
    hasEnded() && h("p", "A link's expiry does not affect your endpoints or their webhooks."),
    returnLink("primary"));
}

export function failure(error, retry) {
  const isFinal = [404, 422].includes(error.status);
  const [title, text] = error.status === 404
    ? ["Not found", "It may have been deleted, or be too old to be kept."]
    : ["This could not be loaded", inFormWords(error)];
  const nextStep = isFinal ? pageLink("Go to your endpoints", "") : button("Try again", retry);
  return h("div.card", { role: "alert" }, empty("warning", title, text, nextStep));
}
