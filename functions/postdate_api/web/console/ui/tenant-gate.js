// What is shown in place of a page whose tenant is missing or cannot be used. No other tenant ever stands in for it.

import { h } from "../../common/dom.js";
import { button, empty } from "../../common/widgets.js";
import { EVERY_TENANT, hasOneTenant, homeTenant } from "../core/tenants.js";
import { link } from "./links.js";
import { pickTenant, samePageIn } from "./tenant-picker.js";
import { refusalOf } from "./tenant-refusals.js";

/** Gives `{title, content}`, or null if the page can be loaded. `error` is from the call for the tenant's status. */
export function tenantGate(route, error) {
  const refusal = refusalOf(route, error);
  if (refusal) return gate("warning", refusal, "alert");
  if (error) return null;
  if (route.tenant === null) {
    return gate("tenant", { title: "Choose a tenant", text: "Your key is for several tenants, and sees one at a time." });
  }
  if (route.tenant === EVERY_TENANT && route.name && route.page !== "missing") {
    return gate("tenant", { title: "Choose a tenant", text: `Any tenant may have its own ${route.page} ${route.name}.` });
  }
  return null;
}

function gate(iconName, { title, text }, role) {
  const nextStep = () => (hasOneTenant()
    ? link(`Go to ${homeTenant()}`, ...samePageIn(homeTenant()))
    : button("Choose a tenant", pickTenant, { kind: "primary" }));
  return { title, content: () => h("div.card", { role }, empty(iconName, title, text, nextStep())) };
}
