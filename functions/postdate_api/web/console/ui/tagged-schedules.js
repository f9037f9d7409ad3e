// The schedules that carry a tag. They go on making deliveries with it, whatever is done to those that exist.

import { notice } from "../../common/widgets.js";
import { api } from "../core/api.js";
import { currentRoute } from "../core/router.js";
import { link } from "./links.js";

const MAX_NAMED = 5;

export const findTaggedSchedules = (tenant, tag) => api(tenant).collect("schedules", { tag }, MAX_NAMED);

export function taggedSchedulesNotice(tag, { items, cursor }) {
  if (!items.length && !cursor) return null;
  const seeAll = cursor && link("Search the schedules", "schedules", { tag });
  if (!items.length) return notice("info", "Schedules may carry this tag", "There were too many to check here.", seeAll);
  const label = ({ tenant, name }) => (tenant === currentRoute().tenant ? name : `${name} in ${tenant}`);
  const toSchedule = (schedule) => link(label(schedule), `schedules/${schedule.name}`, { tenant: schedule.tenant });
  const names = items.map((schedule, place) => [place > 0 && ", ", toSchedule(schedule)]);
  const effect = ". Cancelling deliveries does not stop a schedule from making more.";
  return notice("info", "Schedules with this tag", [names, effect], seeAll);
}
