// The part of an endpoint's form that edits its headers.

import { textInput } from "../../common/dialog.js";
import { h } from "../../common/dom.js";
import { visible } from "../../common/format.js";
import { ApiError } from "../../common/http.js";
import { icon } from "../../common/icons.js";

/** What the API gives in place of a value that may be a credential. */
export const HIDDEN = "***";

/** `read` gives a merge patch of `before`, or undefined if it is empty. `keptHidden` names the values left unseen. */
export function headersField(before) {
  const rows = new Set();
  const list = h("div.stack");
  const add = h("button.button", { type: "button", onclick: () => addRow().name.focus() }, icon("plus"), "Add a header");

  function addRow(savedName, savedValue) {
    const isHidden = savedValue === HIDDEN;
    const name = textInput(null, {
      value: savedName, readonly: Boolean(savedName), "aria-label": "Header name", placeholder: "Name",
    });
    const value = textInput(null, {
      value: isHidden ? null : savedValue,
      "aria-label": savedName ? `Value of ${savedName}` : "Header value",
      placeholder: isHidden ? "Unchanged" : "Value",
    });
    const row = { name, value, isHidden, isSaved: Boolean(savedName) };
    function onclick({ currentTarget }) {
      rows.delete(row);
      currentTarget.parentElement.remove();
      add.focus();
    }
    const label = `Remove ${savedName ?? "this header"}`;
    const remove = h("button.button.subtle", { type: "button", onclick, "aria-label": label }, icon("cross"));
    rows.add(row);
    list.append(h("div.header-row", name, value, remove));
    return row;
  }

  function read() {
    // By lower-case name. A saved header is removed unless a row still has it.
    const changes = new Map(Object.keys(before).map((name) => [name.toLowerCase(), [name, null]]));
    const seen = new Set();
    for (const row of rows) {
      const [name, value] = [row.name.value.trim(), row.value.value];
      const key = name.toLowerCase();
      if (!name && !value) continue;
      if (!name) throw new ApiError("A header has a value but no name.", 0, "headers");
      if (seen.has(key)) throw new ApiError(`The header ${visible(name)} is there twice. Keep one.`, 0, "headers");
      seen.add(key);
      if (row.isSaved && value === row.value.defaultValue) changes.delete(key);
      else changes.set(key, [name, value]);
    }
    return changes.size ? Object.fromEntries(changes.values()) : undefined;
  }

  const keptHidden = () => [...rows].filter((row) => row.isHidden && !row.value.value).map((row) => row.name.value);

  for (const [name, value] of Object.entries(before)) addRow(name, value);
  const element = h("fieldset.field", { name: "headers", tabindex: -1 },
    h("legend", "Headers"),
    h("p.quiet", "Optional. Sent with every webhook, such as Authorization. A saved value is never shown again."),
    list,
    h("div", add));
  return { element, read, keptHidden };
}
