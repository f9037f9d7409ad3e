// Notices that other tenants need attention, so that a quiet tenant's page does not read as a quiet stack.

import { number, plural, sentences } from "../../common/format.js";
import { notice } from "../../common/widgets.js";
import { EVERY_TENANT } from "../core/tenants.js";
import { link } from "./links.js";

const MAX_NAMED = 3;

export function deadElsewhereNotice(found) {
  const seeAll = link("See all tenants' dead letters", "deliveries", { tenant: EVERY_TENANT, state: "dead" });
  if (!found.count) return quieterNotice(found, "dead letter", "Customers have dead letters", seeAll);
  return notice("bad", "Other tenants have dead letters", summary(found, "dead letter"), seeAll);
}

export function troubledElsewhereNotice(found) {
  const seeAll = link("See all tenants' endpoints", "endpoints", { tenant: EVERY_TENANT, show: "attention" });
  if (!found.count) return quieterNotice(found, "endpoint", "Customers' endpoints are in trouble", seeAll);
  return notice(found.isBad ? "bad" : "warn", "Other tenants' endpoints need attention", summary(found, "endpoint"), seeAll);
}

/** Whether the others are known to have none. */
export const isClear = ({ count, customers, isPartial, hasFailed }) => !count && !customers && !isPartial && !hasFailed;

/** For when none of the operator's own was found. */
function quieterNotice(found, what, customersTitle, seeAll) {
  if (found.hasFailed || found.isPartial) {
    const why = found.hasFailed ? "The request for them failed." : "The stack has too many to check here.";
    return notice("warn", `Not all tenants' ${what}s were checked`, sentences(why, customersNote(found, what)), seeAll);
  }
  return found.customers > 0 && notice("plain", customersTitle, customersNote(found, what), seeAll);
}

const customersNote = ({ customers }, what) =>
  customers > 0 && `The portal shows ${plural(customers, what)} to the customers concerned, with no alarm.`;

function summary(found, what) {
  const { count, tenants, isPartial } = found;
  const names = [...new Set(tenants)];
  const rest = names.length > MAX_NAMED ? ` and ${number(names.length - MAX_NAMED)} more` : "";
  const ours = `${isPartial ? "At least " : ""}${plural(count, what)}, in ${names.slice(0, MAX_NAMED).join(", ")}${rest}.`;
  return sentences(ours, customersNote(found, what));
}
