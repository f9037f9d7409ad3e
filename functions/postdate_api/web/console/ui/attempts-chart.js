// How many of an endpoint's attempts were accepted and how many failed, over the last week or day.

import { now } from "../../common/clock.js";
import { duration, exactly, number } from "../../common/format.js";
import { card, empty, tabs } from "../../common/widgets.js";
import { href } from "../core/router.js";
import { barChart } from "./bar-chart.js";

const HOUR_MS = 3_600_000;
const USUAL_RANGE = "7d";
const RANGES = new Map([
  ["24h", { hours: 24, bars: 24, ticks: 4 }],
  ["7d", { hours: 7 * 24, bars: 42, ticks: 7 }],
]);

/** `hours` are the items of the endpoint's statistics. */
export function attemptsChart(endpoint, hours, query) {
  const name = RANGES.has(query.range) ? query.range : USUAL_RANGE;
  const range = RANGES.get(name);
  const end = (Math.floor(now() / HOUR_MS) + 1) * HOUR_MS;
  const start = end - range.hours * HOUR_MS;
  const shown = between(hours, start, end);
  const choices = [...RANGES.keys()].map((each) => [each, href(`endpoints/${endpoint}`, { range: each }), each === name]);
  const content = shown.length
    ? figure(shown, start, name, range)
    : empty("overview", `No attempts in the last ${name}`, "An attempt is counted here within a minute.");
  return card("Attempts", tabs("Range", choices), content);
}

function between(hours, from, to) {
  return hours.filter(({ hour }) => Date.parse(hour) >= from && Date.parse(hour) < to);
}

function totalOf(hours) {
  const sum = (valueOf) => hours.reduce((total, hour) => total + valueOf(hour), 0);
  const accepted = sum((hour) => hour.accepted);
  const failed = sum((hour) => hour.failed);
  const totalMs = sum((hour) => hour.mean_duration_ms * (hour.accepted + hour.failed));
  return { accepted, failed, meanSeconds: totalMs / Math.max(1, accepted + failed) / 1000 };
}

const inWords = ({ accepted, failed }) => `${number(accepted)} accepted and ${number(failed)} failed`;

function figure(hours, start, name, range) {
  const barMs = (range.hours / range.bars) * HOUR_MS;
  function bar(_, place) {
    const from = start + place * barMs;
    const total = totalOf(between(hours, from, from + barMs));
    const mean = total.meanSeconds ? `, taking ${duration(total.meanSeconds)} on average` : "";
    return {
      title: `${inWords(total)} in the ${duration(barMs / 1000)} from ${exactly(from)}${mean}`,
      parts: { failures: total.failed, successes: total.accepted },
    };
  }
  const hoursAgo = (place) => range.hours * (1 - place / range.ticks);
  const tick = (_, place) => (place < range.ticks ? `−${duration(hoursAgo(place) * 3600)}` : "now");
  const total = totalOf(hours);
  return barChart({
    bars: Array.from({ length: range.bars }, bar),
    ticks: Array.from({ length: range.ticks + 1 }, tick),
    legend: [
      ["successes", `${number(total.accepted)} accepted`],
      ["failures", `${number(total.failed)} failed`],
      [null, `Mean duration ${duration(total.meanSeconds)}`],
      [null, `Each bar is ${duration(barMs / 1000)}`],
    ],
    summary: `${inWords(total)} in the last ${name}`,
  });
}
