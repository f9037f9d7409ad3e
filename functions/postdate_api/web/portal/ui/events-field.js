// The part of an endpoint's form that chooses its events.

import { h } from "../../common/dom.js";
import { ApiError } from "../../common/http.js";
import { describedEvent, offeredEvents } from "./events.js";

/** `before` is undefined for a new endpoint. `read` gives the chosen events, or undefined if they are as before. */
export function eventsField(before) {
  const events = [...new Set([...offeredEvents(), ...(before ?? [])])];
  if (!events.length) return { element: null, read: () => undefined };
  const boxes = events.map((value) => h("input", { type: "checkbox", value, checked: before?.includes(value) ?? true }));
  const setAll = (label, checked) =>
    h("button.button.subtle", { type: "button", onclick: () => boxes.forEach((box) => (box.checked = checked)) }, label);
  const element = h("fieldset.field", { name: "topics", tabindex: -1 },
    h("legend", "Events"),
    events.length > 1 && h("div.choose", setAll("Select all", true), setAll("Select none", false)),
    boxes.map((box) => h("label.checkbox", box, describedEvent(box.value))));

  function read() {
    const chosen = boxes.filter((box) => box.checked).map((box) => box.value);
    if (!before && !chosen.length) throw new ApiError("Choose at least one event.", 0, "topics");
    return before && boxes.every((box) => box.checked === box.defaultChecked) ? undefined : chosen;
  }
  return { element, read };
}
