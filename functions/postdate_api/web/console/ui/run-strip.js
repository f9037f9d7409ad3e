// A schedule's runs, oldest to newest. A missed window has a dashed outline, so it shows without colour.

import { h } from "../../common/dom.js";
import { number, plural, words } from "../../common/format.js";
import { icon } from "../../common/icons.js";
import { ago, lookOf } from "../../common/widgets.js";
import { windowInZone, windowText } from "./timing.js";

const LEGEND = ["succeeded", "failed", "missed", "skipped", "running", "waiting"];

/** A long gap is stored as one record, with `until` and the number of windows in it. */
const windowsOf = (run) => (run.until ? run.count : 1);

const mark = (status) => (status === "succeeded" ? null : status === "missed" ? "!" : icon(lookOf(status).iconName));

function cell(run, zone) {
  if (!run.until) {
    const title = `${words(run.status)}: ${windowInZone(run.window, zone)}`;
    return h(`span.run.${run.status}`, { title }, mark(run.status));
  }
  const title = `Missed: ${windowText(run.window, zone)} to ${windowInZone(run.until, zone)}`;
  return h("span.run.missed.gap", { title }, `${number(run.count)} missed`);
}

/** `runs` is newest first, as the API lists them. */
export function runStrip(runs, unrecordedSince, zone) {
  if (!runs.length && !unrecordedSince) return h("span.quiet", "No runs yet");
  const pause = unrecordedSince && `Paused: no runs since ${windowInZone(unrecordedSince, zone)}`;
  const label = [tally(runs), pause].filter(Boolean).join(". ");
  return h("div.strip", { role: "img", "aria-label": label },
    runs.toReversed().map((run) => cell(run, zone)),
    pause && h("span.run.missed.gap", { title: pause }, icon("pause"), "paused"));
}

/** The times of a strip's two ends. */
export function stripEnds(runs, unrecordedSince) {
  if (runs.length < 2) return null;
  const end = unrecordedSince ? h("span", "now") : ago(runs[0].until ?? runs[0].window);
  return h("p.ticks", ago(runs.at(-1).window), end);
}

export function tally(runs) {
  const count = (status) => runs.filter((run) => run.status === status).reduce((sum, run) => sum + windowsOf(run), 0);
  return LEGEND.filter(count).map((status) => `${number(count(status))} ${status}`).join(", ");
}

export function stripLegend() {
  return h("p.legend", LEGEND.map((status) => h("span", h(`span.run.${status}`, mark(status)), words(status))));
}

export const gapOf = (run, zone) => `${plural(run.count, "window")}, until ${windowText(run.until, zone)}`;
