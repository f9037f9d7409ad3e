// What surrounds every page: navigation, search, and what is shown while a page loads or fails to.

import { now } from "../../common/clock.js";
import { h } from "../../common/dom.js";
import { inFormWords } from "../../common/form-errors.js";
import { duration, number } from "../../common/format.js";
import { icon } from "../../common/icons.js";
import { button, empty } from "../../common/widgets.js";
import { href } from "../core/router.js";
import { reach } from "../core/session.js";
import { finder } from "./finder.js";
import { link } from "./links.js";
import { tenantSwitch } from "./tenant-picker.js";

const SECTIONS = [
  ["", "Overview", "overview"],
  ["deliveries", "Deliveries", "send"],
  ["endpoints", "Endpoints", "endpoint"],
  ["schedules", "Schedules", "calendar"],
];
const MAX_DEAD_LETTERS_COUNTED = 1000;
const NOTABLE_SKEW_SECONDS = 120;

function deadLetterCount({ dead_letters: count }) {
  return number(count) + (count >= MAX_DEAD_LETTERS_COUNTED ? "+" : "");
}

export function frame(route, status, warning, content, signOut) {
  const item = ([section, label, iconName]) =>
    h("a", { href: href(section), "aria-current": section === route.section ? "page" : null },
      icon(iconName),
      h("span", label),
      section === "deliveries" && status?.dead_letters > 0 && h("span.count", deadLetterCount(status), " dead"));
  const skip = () => document.querySelector("main").focus();
  return [
    h("button.skip.button", { type: "button", onclick: skip }, "Skip to the page"),
    h("header.sidebar",
      h("a.brand", { href: href("") }, "Postdate"),
      h("div.tenants", reach() !== undefined && tenantSwitch(route)),
      finder(route),
      h("nav.sections", { "aria-label": "Sections" }, SECTIONS.map(item)),
      h("div.session",
        status && h("p.quiet", clockNote(), h("span", `Key scope: ${status.scope}`)),
        button("Sign out", signOut, { iconName: "leave", kind: "subtle" }))),
    h("main", { tabindex: -1 },
      warning,
      h("div.page", { "data-key": `${route.tenant}/${route.page}/${route.name}` }, content)),
  ];
}

function clockNote() {
  const ahead = (now() - Date.now()) / 1000;
  if (Math.abs(ahead) < NOTABLE_SKEW_SECONDS) return null;
  return h("span", `Server clock: ${duration(Math.abs(ahead), 1)} ${ahead > 0 ? "ahead" : "behind"}`);
}

export function failure(error, retry) {
  const nextStep = [404, 422].includes(error.status) ? link("Go to the overview", "") : button("Try again", retry);
  const title = error.status === 404 ? "Not found" : "This could not be loaded";
  return h("div.card", { role: "alert" }, empty("warning", title, inFormWords(error), nextStep));
}
