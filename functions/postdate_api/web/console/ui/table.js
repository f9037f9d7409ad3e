// A table that becomes a list of cards on a phone, and the links to its other pages.

import { h } from "../../common/dom.js";
import { currentRoute, href } from "../core/router.js";
import { EVERY_TENANT } from "../core/tenants.js";
import { link } from "./links.js";
import { samePageIn } from "./tenant-picker.js";

/** `columns` maps each heading to a function that returns a record's cell. */
export function table(columns, records, keyOf) {
  const cells = Object.entries(columns);
  const cell = (record, [label, show]) => h("td", { "data-label": label }, h("div", show(record)));
  const row = (record) => h("tr", { "data-key": keyOf(record) }, cells.map((column) => cell(record, column)));
  const head = h("tr", cells.map(([label]) => h("th", { scope: "col", "data-label": label }, label)));
  return h("table", h("thead", head), h("tbody", records.map(row)));
}

/** A table of tenants' records. In a list of all tenants, its second column leads to the same list in the row's own. */
export function recordTable(columns, records, nameOf) {
  const [first, ...rest] = Object.entries(columns);
  const whose = ["Tenant", ({ tenant }) => stacked(link(tenant, ...samePageIn(tenant)))];
  const shown = currentRoute().tenant === EVERY_TENANT ? Object.fromEntries([first, whose, ...rest]) : columns;
  return table(shown, records, (record) => `${record.tenant}/${nameOf(record)}`);
}

/** A cell's main line, with a quieter one under it. */
export const stacked = (main, detail) => [h("div.line", main), detail && h("div.line.detail", detail)];

export function pager(path, query, page) {
  if (!query.cursor && !page.cursor) return null;
  const to = (text, cursor) => h("a.button", { href: href(path, { ...query, cursor }) }, text);
  return h("nav.pager", { "aria-label": "Pages" },
    query.cursor && to("First page", null),
    page.cursor && to(page.items.length ? "Next page" : "Keep searching", page.cursor));
}
