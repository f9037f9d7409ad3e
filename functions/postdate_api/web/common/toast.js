// A short message that says how an action went.

import { h } from "./dom.js";
import { icon } from "./icons.js";

const SHOWN_MS = 7000;

const toasts = document.getElementById("toasts");

export function toast(message, iconName = "check") {
  const note = h("p.toast", icon(iconName), message);
  toasts.querySelector(".toast:not(.lasting)")?.remove();
  toasts.append(note);
  setTimeout(() => (note.hidden = true), SHOWN_MS);
}

/** An action's result, in place of the last one. With the button for a `nextStep`, it stays until it is dismissed. */
export function showResult({ message, nextStep, iconName = "check" }) {
  clearToasts();
  if (!nextStep) return toast(message, iconName);
  const dismiss = h("button.button", { type: "button", onclick: clearToasts }, "Dismiss");
  toasts.append(h("div.toast.lasting", h("p", icon(iconName), message), nextStep, dismiss));
}

export const clearToasts = () => toasts.replaceChildren();
