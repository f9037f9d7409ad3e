// Choosing a tenant. There may be 100,000, and only an admin key can list them, so any name can be typed.

import { field, textInput } from "../../common/dialog.js";
import { h, patch } from "../../common/dom.js";
import { number, sentences } from "../../common/format.js";
import { ApiError } from "../../common/http.js";
import { icon } from "../../common/icons.js";
import { api, stack } from "../core/api.js";
import { NAME, currentRoute, go, href } from "../core/router.js";
import { lacks, recentTenants } from "../core/session.js";
import { DEFAULT_TENANT, EVERY_TENANT, hasOneTenant, homeTenant, isStackWide, keyPrefix, tenantLabel } from "../core/tenants.js";
import { openDialog } from "./tenant-dialog.js";
import { refusalOf } from "./tenant-refusals.js";

const MAX_READ = 200;
const MAX_SHOWN = 6;

/** The tenant's name in the frame. It is a button, unless the key has no other tenant. */
export function tenantSwitch({ tenant, isTenantMalformed }) {
  const content = (text) => [icon("tenant"), h("span.quiet", "Tenant "), h("strong", text)];
  if (hasOneTenant() && tenant === homeTenant()) return h("p.tenant", { title: tenant }, content(tenant));
  const text = tenant === null || isTenantMalformed ? "None chosen" : tenantLabel(tenant);
  const attributes = { type: "button", id: "tenant", title: text, "aria-haspopup": "dialog", onclick: pickTenant };
  return h(`button.tenant${tenant === DEFAULT_TENANT ? ".usual" : ""}`, attributes, content(text), icon("next"));
}

/** The page that is on screen, as `[path, query]` in another tenant. A record and a place in a list do not carry over. */
export function samePageIn(tenant) {
  const { section, name, page, query, tenant: from, isTenantMalformed } = currentRoute();
  if (page === "missing") return ["", { tenant }];
  if (!name) return [section, { ...query, tenant, cursor: null, id: null }];
  const lacksTenant = from === null || from === EVERY_TENANT || isTenantMalformed;
  return [lacksTenant && tenant !== EVERY_TENANT ? `${section}/${name}` : section, { tenant }];
}

export function pickTenant() {
  const input = textInput("tenant", { required: true, placeholder: keyPrefix() && `${keyPrefix()}…` });
  const list = h("ul.choices", { "aria-label": "Suggestions" });
  const note = h("p.quiet", { role: "status" });
  let known = { names: [], note: "Looking for suggestions…" };

  const { dialog, problem } = openDialog({
    title: "Choose a tenant",
    content: [field("Tenant", input, keyPrefix() && `Your key reaches those that start with ${keyPrefix()}`), list, note],
    confirm: "Open",
    async submit() {
      const tenant = input.value.trim();
      await requireUsable(tenant);
      if (dialog.open) go(...samePageIn(tenant));
    },
  });

  function choice(tenant) {
    const isCurrent = tenant === currentRoute().tenant;
    const attributes = { href: href(...samePageIn(tenant)), "aria-current": isCurrent && "true", onclick: () => dialog.close() };
    return h("li", { "data-key": tenant }, h("a", attributes, tenantLabel(tenant)));
  }

  function suggest() {
    const typed = input.value.trim().toLowerCase();
    const always = isStackWide() ? [EVERY_TENANT, DEFAULT_TENANT] : [homeTenant()].filter(Boolean);
    const names = [...new Set([...always, ...recentTenants(), ...known.names])];
    const matches = names.filter((tenant) => tenantLabel(tenant).toLowerCase().includes(typed));
    patch(list, h("ul", matches.slice(0, MAX_SHOWN).map(choice)));
    note.textContent = sentences(matches.length > MAX_SHOWN && "Type to see more.", known.note);
  }

  function moveFocus(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const stops = [input, ...list.querySelectorAll("a")];
    stops[stops.indexOf(event.target) + step]?.focus();
  }

  for (const part of [input, list]) part.addEventListener("keydown", moveFocus);
  input.addEventListener("input", () => {
    problem.textContent = "";
    suggest();
  });
  suggest();
  findNames().catch(() => ({ names: [], note: "Suggestions could not be loaded. Type the whole name." })).then((found) => {
    known = found;
    suggest();
  });
}

async function requireUsable(tenant) {
  const isTenantMalformed = tenant !== EVERY_TENANT && !NAME.test(tenant);
  const error = isTenantMalformed ? null : await stack.get("status", { tenant }).then(() => null, (failed) => failed);
  const refusal = refusalOf({ tenant, isTenantMalformed }, error);
  if (refusal) throw new ApiError(refusal.text, 0, "tenant");
  if (error) throw error;
}

async function findNames() {
  if (!lacks("admin")) {
    const { items, cursor } = await stack.collect("tenants", {}, MAX_READ);
    const names = items.filter(({ state }) => state === "active").map(({ name }) => name);
    return { names, note: cursor && `Only the first ${number(items.length)} are suggested. For another, type its whole name.` };
  }
  // A key for the whole stack can at least see whose the endpoints are.
  const endpoints = isStackWide() ? (await api(EVERY_TENANT).collect("endpoints", {}, MAX_READ)).items : [];
  return { names: endpoints.map(({ tenant }) => tenant), note: "Your key cannot list tenants. Type the whole name of any that is not here." };
}
