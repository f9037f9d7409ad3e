// A short message that says how an action went.

import { h } from "../core/dom.js";
import { icon } from "./icons.js";

const SHOWN_MS = 7000;

export function toast(message, iconName = "check") {
  const note = h("p.toast", icon(iconName), message);
  document.getElementById("toasts").replaceChildren(note);
  setTimeout(() => (note.hidden = true), SHOWN_MS);
}
