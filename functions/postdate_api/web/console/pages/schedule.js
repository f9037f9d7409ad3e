// One schedule: its runs, its gaps, and what it sends.

import { h } from "../../common/dom.js";
import { duration, number, plural, relative, secondsBetween, visible, words } from "../../common/format.js";
import { ago, badge, card, empty, facts, notice, quiet, when } from "../../common/widgets.js";
import { backfillGaps } from "../actions/backfill.js";
import { dropWaiting } from "../actions/drop-runs.js";
import { pauseOrResume, repair, runNow } from "../actions/schedule.js";
import { api } from "../core/api.js";
import { destination, keyName } from "../ui/explain.js";
import { heading, link } from "../ui/links.js";
import { bodyCard, sendSettings } from "../ui/message.js";
import { gapOf, runStrip, stripEnds, stripLegend, tally } from "../ui/run-strip.js";
import { blockNotice, pauseNotice, stateBadge, storyOf } from "../ui/schedule-story.js";
import { pager, stacked, table } from "../ui/table.js";
import { timingOf, windowInZone, windowTime } from "../ui/timing.js";

const PAGE_ROWS = 30;
const ORIGINS = { catch_up: "Caught up later", backfill: "Backfilled", trigger: "Started by hand" };
const ORIGINS_BEFORE_START = {
  catch_up: "Queued to catch up",
  backfill: "Queued by a backfill",
  trigger: "Requested by hand",
};

export const title = ({ name }) => name;

export function load({ tenant, name, query }) {
  const { collect, text } = api(tenant);
  const runs = collect(`schedules/${name}/runs`, { cursor: query.cursor }, PAGE_ROWS);
  return Promise.all([text("GET", `schedules/${name}`), runs]);
}

export function render([text, page], { query }) {
  const schedule = JSON.parse(text);
  const runs = page.items;
  const [next] = schedule.next_runs;
  const since = schedule.unrecorded_since;
  return [
    heading({
      parent: "schedules",
      title: schedule.name,
      beside: stateBadge(schedule),
      about: [timingOf(schedule), next && [" · next ", ago(next)], ` · ${schedule.method} to `, destination(schedule)],
      actions: [runNow(schedule), backfillGaps(schedule, runs), pauseOrResume(schedule)],
    }),
    blockNotice(schedule),
    pauseNotice(schedule),
    schedule.waiting > 0 && waitingNotice(schedule),
    card("History", quiet(tally(runs)), history(runs, !query.cursor && since, schedule.timezone)),
    card("Runs", quiet(`Windows are in ${schedule.timezone}`),
      runs.length ? table(runColumns(schedule), runs, ({ id }) => id) : empty("calendar", "No runs yet"),
      pager(`schedules/${schedule.name}`, query, page)),
    h("div.columns", { "data-key": "columns" },
      h("div", card("Settings", null, settings(schedule))),
      h("div", bodyCard(schedule, text))),
  ];
}

function waitingNotice(schedule) {
  return notice("info", `${plural(schedule.waiting, "run")} waiting`, null, dropWaiting(schedule));
}

function history(runs, since, zone) {
  return h("div.padded.history", h("div", runStrip(runs, since, zone), stripEnds(runs, since)), stripLegend());
}

function settings(schedule) {
  const { tags, next_runs: next } = schedule;
  const nextRun = (time) => h("div", windowInZone(time, schedule.timezone), " ", quiet(relative(time)));
  return facts({
    "Next runs": next.length > 0 && next.slice(0, 3).map(nextRun),
    "Catch up": words(schedule.catch_up),
    Overlap: words(schedule.overlap),
    "Stale after": duration(schedule.stale_after),
    Tags: tags.length > 0 && tags.map((tag) => h("div", link(tag, "deliveries", { tag }))),
    ...sendSettings(schedule),
    "Managed by": schedule.managed_by,
    Changed: when(schedule.updated_at),
    "Changed by": keyName(schedule.updated_by),
  });
}

function runColumns(schedule) {
  const zone = schedule.timezone;
  return {
    Window: (run) => [windowTime(run.window, zone), h("div.detail", run.until ? gapOf(run, zone) : originOf(run))],
    Status: (run) => [h("div", badge(run.status), run.stale && badge("stale")), storyOf(run)],
    Work: work,
    Took: ({ started_at: start, finished_at: end }) => start && end && duration(secondsBetween(start, end), 2),
    "Latest batch": ({ delivery_id: id }) => id && stacked(h("code", link(id, `deliveries/${id}`))),
    Action: (run) => repair(schedule, run),
  };
}

/** Nothing for a window that ended without running, as a dropped backfill does. A triggered run always says what it is. */
function originOf({ origin, status, started_at: startedAt }) {
  if (startedAt) return ORIGINS[origin];
  return status === "waiting" || origin === "trigger" ? ORIGINS_BEFORE_START[origin] : null;
}

function work(run) {
  if (!run.started_at) return null;
  const done = [plural(run.batches, "batch", "batches"), run.count > 0 && `${number(run.count)} counted`];
  const left = [
    run.remaining > 0 && `${number(run.remaining)} remaining`,
    run.status !== "succeeded" && run.cursor && `cursor ${visible(run.cursor)}`,
  ];
  const joined = (parts) => parts.filter(Boolean).join(", ");
  return [stacked(joined(done), joined(left)), run.note && h("div.detail.sentence", run.note)];
}
