// Notices that other tenants need attention, so that a quiet tenant's page does not read as a quiet stack.

import { number, plural } from "../core/format.js";
import { EVERY_TENANT } from "../core/tenants.js";
import { link, notice } from "./widgets.js";

const MAX_NAMED = 3;

export function deadElsewhereNotice(found) {
  const seeAll = link("See all tenants' dead letters", "deliveries", { tenant: EVERY_TENANT, state: "dead" });
  if (!found.count) return uncheckedNotice(found, "dead letters", seeAll);
  return notice("bad", "Other tenants have dead letters", summary(found, "dead letter"), seeAll);
}

export function troubledElsewhereNotice(found) {
  const seeAll = link("See all tenants' endpoints", "endpoints", { tenant: EVERY_TENANT, show: "attention" });
  if (!found.count) return uncheckedNotice(found, "endpoints", seeAll);
  return notice(found.isBad ? "bad" : "warn", "Other tenants' endpoints need attention", summary(found, "endpoint"), seeAll);
}

/** Whether the others are known to have none. */
export const isClear = ({ count, isPartial, hasFailed }) => !count && !isPartial && !hasFailed;

function uncheckedNotice(found, what, seeAll) {
  if (isClear(found)) return null;
  const why = found.hasFailed ? "The request for them failed." : "The stack has too many to check here.";
  return notice("warn", `Not all tenants' ${what} were checked`, why, seeAll);
}

function summary({ count, tenants, isPartial }, what) {
  const names = [...new Set(tenants)];
  const rest = names.length > MAX_NAMED ? ` and ${number(names.length - MAX_NAMED)} more` : "";
  return `${isPartial ? "At least " : ""}${plural(count, what)}, in ${names.slice(0, MAX_NAMED).join(", ")}${rest}.`;
}
