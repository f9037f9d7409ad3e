// A form with one field that narrows a list of endpoints or schedules.

import { textInput } from "../../common/dialog.js";
import { h } from "../../common/dom.js";
import { go } from "../core/router.js";

/** The field stands for the parameter `name`. The rest of `query` is kept, except for its place in the list. */
export function searchForm(path, query, name, label) {
  function onsubmit(event) {
    event.preventDefault();
    go(path, { ...query, cursor: null, [name]: event.currentTarget.elements[name].value.trim() });
  }
  const input = textInput(name, {
    id: `filter-${name}`, value: query[name], maxlength: 128, placeholder: label, "aria-label": label,
    "data-key": `${name}=${query[name]}`, // It is replaced when a link changes its value, and not by a refresh.
  });
  return h("form.filters.short", { onsubmit }, input, h("button.button", { type: "submit", "data-key": "apply" }, "Search"));
}
