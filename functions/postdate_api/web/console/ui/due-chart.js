// How many deliveries come due in each slice of the time ahead.

import { now } from "../../common/clock.js";
import { deliveries, duration, exactly, number } from "../../common/format.js";
import { card, empty, tabs } from "../../common/widgets.js";
import { api } from "../core/api.js";
import { stateOf } from "../core/filter.js";
import { href } from "../core/router.js";
import { barChart } from "./bar-chart.js";

const MAX_COUNTED = 1000;
const USUAL_RANGE = "24h";
const RANGES = new Map([
  ["1h", { seconds: 3600, bars: 30, ticks: 4 }],
  ["24h", { seconds: 86_400, bars: 48, ticks: 4 }],
  ["7d", { seconds: 7 * 86_400, bars: 42, ticks: 7 }],
  ["30d", { seconds: 30 * 86_400, bars: 30, ticks: 5 }],
]);

const timeOf = (delivery) => Date.parse(delivery.next_attempt_at);

export async function loadDue({ tenant, query }) {
  const name = RANGES.has(query.range) ? query.range : USUAL_RANGE;
  const range = RANGES.get(name);
  const start = now();
  const end = start + range.seconds * 1000;
  // A large tenant's deliveries come by creation, so one that is due late says nothing of those that follow it.
  const isEnough = (items, order) =>
    order !== "created" && items.some((item) => item.state === "scheduled" && timeOf(item) >= end);
  const { items, cursor, order } = await api(tenant).collect("deliveries", { state: "pending" }, MAX_COUNTED, { isEnough });
  const due = items.filter((item) => item.state === "scheduled" && timeOf(item) < end);
  const held = items.filter((item) => item.state === "held").length;
  const isPartial = Boolean(cursor) && !isEnough(items, order);
  return { name, range, start, due, held, read: items.length, isPartial, isByCreation: order === "created" };
}

export function dueChart(data) {
  const choices = [...RANGES.keys()].map((range) => [range, href("", { range }), range === data.name]);
  const hasBars = data.due.length > 0 || data.isPartial;
  const content = hasBars ? figure(data) : empty("clock", `Nothing comes due in the next ${data.name}`);
  return card("Coming due", tabs("Range", choices), content);
}

function figure({ name, range, start, due, read, isPartial, isByCreation }) {
  const sliceMs = (range.seconds * 1000) / range.bars;
  const emptySlice = (_, place) => ({ from: start + place * sliceMs, all: 0, retries: 0 });
  const slices = Array.from({ length: range.bars }, emptySlice);
  for (const delivery of due) {
    const slice = slices[Math.max(0, Math.floor((timeOf(delivery) - start) / sliceMs))];
    slice.all++;
    slice.retries += stateOf(delivery) === "retrying";
  }
  const lastCounted = isPartial && !isByCreation ? slices.findLastIndex(({ all }) => all) : range.bars;
  const bar = ({ from, all, retries }, place) => ({
    title: `${deliveries(all)} in the ${duration(sliceMs / 1000)} from ${exactly(from)}`,
    parts: { again: retries, first: all - retries },
    isUncounted: place > lastCounted,
  });
  const tick = (_, place) => (place ? `+${duration((range.seconds * place) / range.ticks)}` : "now");
  return barChart({
    bars: slices.map(bar),
    ticks: Array.from({ length: range.ticks + 1 }, tick),
    legend: [
      ["first", "First attempts"],
      ["again", "Retries"],
      isPartial && (isByCreation
        ? [null, `Any bar may be higher: only the newest ${number(read)} pending were read`]
        : ["uncounted", `Not counted: only the first ${number(read)} pending were read`]),
    ],
    summary: `${isPartial ? "At least " : ""}${deliveries(due.length)} in the next ${name}`,
  });
}
