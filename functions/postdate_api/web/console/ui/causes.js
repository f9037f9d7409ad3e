// Dead letters, counted by destination, reason and last status.

import { h } from "../../common/dom.js";
import { deliveries, number, plural, visible, words } from "../../common/format.js";
import { icon } from "../../common/icons.js";
import { ago, card, quiet } from "../../common/widgets.js";
import { api } from "../core/api.js";
import { sumOf, tenantOfCause } from "../core/elsewhere.js";
import { NO_HOST, filterOf } from "../core/filter.js";
import { href } from "../core/router.js";
import { loadSamples } from "../core/samples.js";
import { EVERY_TENANT } from "../core/tenants.js";
import { DEAD_REASONS, excerptOf } from "./explain.js";
import { link } from "./links.js";
import { stacked } from "./table.js";

const USUALLY_SHOWN = 6;

const exampleOf = (cause) => ({ tenant: tenantOfCause(cause), id: cause.sample_id });

/** The counts, with an example of each of the largest causes. Those of portal endpoints come last. */
export async function loadCauses({ tenant, query }) {
  const counts = await api(tenant).get("counts", { state: "dead", by: "cause" });
  const oursFirst = counts.items.toSorted((a, b) => a.portal - b.portal);
  const shown = query.causes === "all" ? oursFirst : oursFirst.slice(0, USUALLY_SHOWN);
  return { ...counts, shown, sampleOf: await loadSamples(shown.map(exampleOf), "dead") };
}

export function causesCard({ total, capped, items, shown, sampleOf }, { tenant, query }) {
  if (!total) return null;
  const row = (item) => cause(item, sampleOf(exampleOf(item)), capped, tenant === EVERY_TENANT);
  const rest = total - sumOf(shown);
  const more = items.length > shown.length && link(`Show ${plural(items.length, "cause")}`, "", { ...query, causes: "all" });
  return card("Dead letters by cause",
    link("Review all", "deliveries", { state: "dead" }),
    h("ul.causes", shown.map(row)),
    rest > 0 && h("p.padded.quiet", `And ${deliveries(rest)} with other causes. `, more),
    capped && h("p.padded.quiet", `Only the latest ${number(total)} were counted.`));
}

function cause({ count, selector, portal }, sample, isCapped, namesTenant) {
  // The link leaves out the count's `as_of`, so that the list stays current. An action there counts again first.
  const filter = { tenant: tenantOfCause({ selector }), ...filterOf(selector) };
  const { tenant, endpoint, host, reason, status } = filter;
  const place = endpoint ?? (host === NO_HOST ? "Erased" : visible(host));
  const last = sample?.attempts.at(-1);
  const answer = status === "none" ? last && "No response" : `HTTP ${status}`;
  const whose = [namesTenant && ` in ${tenant}`, portal && " (portal)"];
  const title = [h("strong", place), whose, ` · ${words(reason)}`, answer && ` · ${answer}`];
  return h("li", { "data-key": JSON.stringify(filter) },
    h("a", { href: href("deliveries", filter) },
      h(`span.badge.${portal ? "plain" : "bad"}`, number(count), isCapped && "+"),
      h("div", stacked(title, (last && excerptOf(last)) || DEAD_REASONS[reason])),
      quiet(sample && ago(sample.finished_at)),
      icon("next")));
}
