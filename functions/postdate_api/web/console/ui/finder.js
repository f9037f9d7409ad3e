// The box that finds a delivery by its id, or deliveries by their tag.

import { h } from "../../common/dom.js";
import { inFormWords } from "../../common/form-errors.js";
import { icon } from "../../common/icons.js";
import { toast } from "../../common/toast.js";
import { api, unlessMissing } from "../core/api.js";
import { TAG, TAG_RULE, filterOf, listDeliveries } from "../core/filter.js";
import { NAME, currentRoute, go } from "../core/router.js";
import { EVERY_TENANT } from "../core/tenants.js";
import { findTaggedSchedules } from "./tagged-schedules.js";

export function finder({ tenant, isTenantMalformed }) {
  async function onsubmit(event) {
    event.preventDefault();
    const form = event.currentTarget;
    try {
      const found = await find(isTenantMalformed ? null : tenant, form.elements.find.value.trim());
      if (currentRoute().tenant === tenant) go(...found);
      form.reset();
    } catch (error) {
      toast(inFormWords(error), "warning");
    }
  }
  const label = tenant === EVERY_TENANT ? "Tag, or tenant/id" : "Find by id or tag";
  const input = h("input", {
    id: "find", placeholder: label, "aria-label": label, "aria-keyshortcuts": "/",
    autocomplete: "off", autocapitalize: "off", spellcheck: "false",
  });
  return h("form.search", { role: "search", onsubmit }, icon("search"), input, h("kbd", "/"));
}

/** Gives the `[path, query]` to go to. */
async function find(tenant, text) {
  const { get } = api(tenant);
  const named = await byWebhookId(text);
  const isTag = TAG.test(text);
  if (named && (tenant === EVERY_TENANT || !isTag || !(await mayBeTag(tenant, text)))) {
    return [`deliveries/${named.id}`, { tenant: named.tenant }];
  }
  if (!isTag) throw new Error(`An id or a tag has ${TAG_RULE}`);
  const isId = tenant !== EVERY_TENANT && NAME.test(text) && (await get(`deliveries/${text}`).catch(unlessMissing));
  if (isId && !(await mayBeTag(tenant, text))) return [`deliveries/${text}`, { tenant }];
  return ["deliveries", { tenant, tag: text, id: isId && text }];
}

/** Outside `default`, a receiver's log has TENANT/ID. A tag may look the same, so a refusal only means that it is no id. */
function byWebhookId(text) {
  const parts = text.split("/");
  if (parts.length !== 2 || !parts.every((part) => NAME.test(part))) return null;
  return api(parts[0]).get(`deliveries/${parts[1]}`).catch((error) => {
    if (![403, 404, 409].includes(error.status)) throw error;
  });
}

async function mayBeTag(tenant, tag) {
  const pages = await Promise.all([listDeliveries(tenant, filterOf({ tag }), null, 1), findTaggedSchedules(tenant, tag)]);
  return pages.some(({ items, cursor }) => items.length || cursor);
}

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  document.getElementById("find")?.focus();
});
