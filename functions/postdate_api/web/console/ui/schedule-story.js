// What holds a schedule up, and what happened to each of its runs, in words.

import { h } from "../../common/dom.js";
import { plural, relative, sentences, visible, words } from "../../common/format.js";
import { badge, notice } from "../../common/widgets.js";
import { link } from "./links.js";
import { windowInZone } from "./timing.js";

export const CATCH_UPS = {
  latest: "Of the windows that passed meanwhile, the latest runs and the rest are recorded as missed.",
  all: "Every window that passed meanwhile runs, one at a time and in order.",
  none: "The windows that passed meanwhile are recorded as missed.",
};
const CAUSES = {
  paused: "Due during a pause",
  outage: "Due during an outage",
  overlap: "An earlier run was still going",
  dropped: "Dropped while it waited",
  too_many_waiting: "Too many runs were waiting",
};

export function stateBadge({ state, blocked }) {
  return badge(blocked && state === "active" ? "blocked" : state);
}

/** The lines under a schedule's state in the list. */
export function blockSummary({ blocked }) {
  return blocked && [h("div.detail.sentence", blocked.explanation.title), h("div.detail.sentence", lastError(blocked))];
}

export function blockNotice({ blocked, endpoint }) {
  if (!blocked) return null;
  const { title, text, detail } = blocked.explanation;
  const next = blocked.next_attempt_at && `Next attempt ${relative(blocked.next_attempt_at)}.`;
  const hasEndpointPage = blocked.reason.startsWith("endpoint_") && blocked.reason !== "endpoint_deleted";
  const more = hasEndpointPage
    ? link(`Open ${endpoint}`, `endpoints/${endpoint}`)
    : blocked.delivery_id && link("Open the batch", `deliveries/${blocked.delivery_id}`);
  return notice("bad", title, sentences(lastError(blocked), next, text, detail), more);
}

export function pauseNotice({ state, unrecorded_since: since, timezone, catch_up: catchUp }) {
  if (state !== "paused") return null;
  const passed = since && `Windows have passed since ${windowInZone(since, timezone)}.`;
  const resume = since && `Resume it to go on. ${CATCH_UPS[catchUp]}`;
  const exceptions = "Run now and Retry still work, but a backfill waits for the resume.";
  return notice("warn", "Paused", sentences(passed ?? "No window runs until it is resumed.", resume, exceptions));
}

/** Why a run has its status, why it was late, and how it had ended before. One line for each. */
export function storyOf(run) {
  const earlier = run.history.map((ending) => sentences(ending.status, ending.reason && `(${lower(causeOf(ending))})`));
  const lines = [
    causeOf(run),
    run.late_reason && causeOf({ reason: run.late_reason }),
    earlier.length > 0 && `Earlier: ${earlier.join(", then ")}`,
    run.retries > 0 && `Retried ${plural(run.retries, "time")}`,
  ];
  return lines.filter(Boolean).map((line) => h("div.detail.sentence", line));
}

function causeOf({ reason, http_status: status }) {
  return reason && (CAUSES[reason] ?? words(reason)) + (status ? `, HTTP ${status}` : "");
}

const lower = (text) => text[0].toLowerCase() + text.slice(1);

function lastError({ last_error: last }) {
  if (!last) return null;
  const answer = sentences(last.status && `HTTP ${last.status}`, last.error && visible(last.error)) || "no response";
  return `Last error, ${relative(last.at)}: ${answer}.`;
}
