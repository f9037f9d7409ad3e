// The small parts that every page is made of.

import { h } from "./dom.js";
import { inFormWords } from "./form-errors.js";
import { exactly, relative, words } from "./format.js";
import { icon } from "./icons.js";
import { toast } from "./toast.js";

// Each row is a colour, an icon, and the states that use them.
const LOOKS = [
  ["good", "check", "delivered succeeded accepted active complete"],
  ["bad", "cross", "dead failed failing permanent"],
  ["bad", "barred", "disabled blocked"],
  ["warn", "pause", "held paused backing_off"],
  ["warn", "replay", "retrying transient"],
  ["warn", "warning", "missed partial stale last_attempt_failed"],
  ["warn", "question", "unknown"],
  ["info", "send", "sending running"],
  ["info", "clock", "scheduled waiting awaiting_receipt"],
  ["plain", "barred", "cancelled"],
  ["plain", "skip", "skipped"],
  ["plain", "clock", "unused"],
  ["plain", "eye", "view_only"],
];
const NOTICE_ICONS = { info: "clock", good: "check" };

export function lookOf(state) {
  const [tone, iconName] = LOOKS.find(([, , states]) => states.split(" ").includes(state)) ?? ["plain", "question"];
  return { tone, iconName };
}

export const badge = (state, looksLike = state) => labelledBadge(words(state), looksLike);

export function labelledBadge(label, looksLike) {
  const { tone, iconName } = lookOf(looksLike);
  return h(`span.badge.${tone}`, icon(iconName), label);
}

export const quiet = (...content) => h("span.quiet", content);
export const ago = (time) => h("time", { datetime: time, title: exactly(time) }, relative(time));
export const exactTime = (time) => h("time", { datetime: time, title: time }, exactly(time));
export const when = (time) => time && [exactTime(time), " ", quiet(relative(time))];

/**
 * `forbidden` is the reason that the button cannot be used. It is then dimmed, and shows the reason when pressed.
 * A `disabled` button could show it only in a tooltip, which a phone does not have.
 */
export function button(label, act, { iconName, forbidden, id, kind = "plain" } = {}) {
  async function onclick({ currentTarget }) {
    if (forbidden) return toast(forbidden, "barred");
    if (currentTarget.isWorking) return;
    currentTarget.isWorking = true;
    try {
      await act();
    } catch (error) {
      toast(inFormWords(error), "warning");
    }
    currentTarget.isWorking = false;
  }
  const state = { "aria-disabled": forbidden ? "true" : null, title: forbidden || null, "data-key": label };
  return h(`button.button.${kind}`, { type: "button", id, onclick, ...state }, iconName && icon(iconName), label);
}

export function copyButton(label, text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied."));
  return button(label, copy, { iconName: "copy", kind: "subtle" });
}

export function pageHeading({ title, parentLink, beside, about, actions }) {
  return h("header.heading",
    h("div",
      parentLink && h("p.crumb", parentLink, icon("next")),
      h("div.title", h("h1", title), beside),
      about && h("p.quiet", about)),
    h("div.actions", actions));
}

export function card(title, aside, ...content) {
  const head = h("header", h("h2", title), aside);
  return h("section.card", { "aria-label": title, "data-key": title }, head, content);
}

/** One figure in a row of them. With `to`, it is a link. */
export function stat({ label, value, note, isBad, to }) {
  const head = h("span.label", label, isBad && icon("warning"));
  return h(`${to ? "a" : "div"}.stat.card${isBad ? ".alarming" : ""}`, { href: to }, head, h("strong", value), note);
}

/** A list of labels and their values. A label with no value is left out. */
export function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value);
  return h("dl.facts", known.map(([label, value]) => h("div", h("dt", label), h("dd", value))));
}

export function notice(tone, title, text, action) {
  const body = h("div", h("strong", title), text && h("p", text));
  return h(`div.notice.${tone}`, { "data-key": title }, icon(NOTICE_ICONS[tone] ?? "warning"), body, action);
}

export function empty(iconName, title, text, action) {
  return h("div.empty", icon(iconName), h("strong", title), text && h("p", text), action);
}

/** Each choice is `[label, href, isCurrent]`. */
export function tabs(label, choices) {
  const tab = ([text, to, isCurrent]) => h("a", { href: to, "aria-current": isCurrent ? "true" : null }, text);
  return h("nav.tabs", { "aria-label": label, "data-key": label }, choices.map(tab));
}

/** One entry of an `ol.timeline`. */
export function step({ tone, iconName }, title, time, ...details) {
  const head = h("div.step-head", h("h3", title), time && quiet(exactTime(time)));
  return h("li", h(`span.marker.${tone}`, icon(iconName)), h("div.step", head, details));
}

export function skeleton() {
  return h("div.skeleton", { role: "progressbar", "aria-label": "Loading" }, h("div"), h("div"), h("div"));
}

export const staleWarning = (why) => notice("warn", "This page may be out of date", why);
