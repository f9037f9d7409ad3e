// Recurring schedules, each with its latest runs.

import { h } from "../../common/dom.js";
import { ago, empty, quiet } from "../../common/widgets.js";
import { pauseOrResume } from "../actions/schedule.js";
import { api, loadEach, unlessGone } from "../core/api.js";
import { TAG, TAG_RULE } from "../core/filter.js";
import { pathIn } from "../core/tenants.js";
import { heading, link } from "../ui/links.js";
import { priorityMark } from "../ui/message.js";
import { runStrip, stripLegend } from "../ui/run-strip.js";
import { blockSummary, stateBadge } from "../ui/schedule-story.js";
import { searchForm } from "../ui/search-form.js";
import { pager, recordTable, stacked } from "../ui/table.js";
import { timingOf, windowTime } from "../ui/timing.js";

const PAGE_ROWS = 20;
const RUNS_SHOWN = 20;
const COLUMNS = {
  Schedule: (schedule) => [
    stacked(link(schedule.name, `schedules/${schedule.name}`, { tenant: schedule.tenant }), timingOf(schedule)),
    priorityMark(schedule),
  ],
  State: (schedule) => [stateBadge(schedule), blockSummary(schedule)],
  "Latest runs": (schedule) => runStrip(schedule.runs, schedule.unrecorded_since, schedule.timezone),
  "Next run": ({ next_runs: [next], timezone }) =>
    (next ? stacked(ago(next), windowTime(next, timezone)) : quiet("None")),
  Action: pauseOrResume,
};

export const refreshMs = () => 30_000;
export const title = () => "Schedules";

export async function load({ tenant, query }) {
  if (query.tag && !TAG.test(query.tag)) return { items: [], problem: `A tag has ${TAG_RULE}` };
  const page = await api(tenant).collect("schedules", { cursor: query.cursor, tag: query.tag }, PAGE_ROWS);
  await loadEach(page.items, addRuns);
  return page;
}

async function addRuns(schedule) {
  const runs = await api(schedule.tenant).collect(`schedules/${schedule.name}/runs`, {}, RUNS_SHOWN).catch(unlessGone);
  schedule.runs = runs?.items ?? [];
}

export function render(page, { tenant, query }) {
  const list = [recordTable(COLUMNS, page.items, ({ name }) => name), h("div.padded.ruled", stripLegend())];
  return [
    heading({ title: "Schedules" }),
    h("section.card",
      h("header", searchForm("schedules", query, "tag", "Tag")),
      page.items.length ? list : emptyList(page, tenant, query),
      pager("schedules", query, page)),
  ];
}

function emptyList({ cursor, problem }, tenant, query) {
  if (problem) return empty("warning", "This search cannot be used", problem);
  if (cursor) return empty("search", "No match so far", "There are more schedules to look through.");
  if (query.tag) return empty("search", `No ${query.cursor ? "further " : ""}schedule has the tag ${query.tag}`);
  const command = h("code", `PUT ${pathIn(tenant, "/v1/schedules/NAME")}`);
  const how = ["Create one with ", command, ". Each of its windows leaves a record here."];
  return empty("calendar", "No schedules", how);
}
