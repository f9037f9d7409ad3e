// A request's body, exactly as it is sent.

import { h } from "./dom.js";
import { visible } from "./format.js";
import { indented, memberTokens } from "./jsontext.js";
import { card, copyButton } from "./widgets.js";

const MAX_COLOURED_TOKENS = 5000;
// A body may be 2 MiB, and many times that when indented, which would freeze the page.
const MAX_SHOWN_CHARACTERS = 300_000;

/**
 * Null if `record` has no body. `text` is the JSON that it was parsed from. A payload is cut from that, so long numbers
 * keep every digit.
 */
export function exactBodyCard(record, text, payloadTitle) {
  const tokens = memberTokens(text, "payload");
  if (tokens) return copyableCard(payloadTitle, tokens.join(""), () => coloured(indented(tokens)));
  if (record.body) return copyableCard("Body", record.body);
  return record.body_base64 ? copyableCard("Body in base64", record.body_base64) : null;
}

function copyableCard(title, exact, laidOut = () => visible(exact)) {
  const isCut = exact.length > MAX_SHOWN_CHARACTERS;
  const content = isCut ? visible(exact.slice(0, MAX_SHOWN_CHARACTERS)) : laidOut();
  const heading = isCut ? `${title} (its start only; Copy has it all)` : title;
  return card(heading, copyButton("Copy", exact), h("pre.body", { tabindex: 0 }, content));
}

function coloured(pieces) {
  if (pieces.length > MAX_COLOURED_TOKENS) return visible(pieces.map(({ text }) => text).join(""));
  return pieces.map(({ text, kind }) => (kind ? h(`span.json-${kind}`, visible(text)) : text));
}
