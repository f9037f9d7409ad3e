// When a schedule runs. Its windows are shown in its own zone, in the form that a backfill reads.

import { h } from "../../common/dom.js";
import { duration } from "../../common/format.js";

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
const formats = new Map(); // By zone, because they are slow to make.

export function timingOf({ cron, every, timezone }) {
  return cron ? [h("code", cron), ` in ${timezone}`] : `Every ${duration(every)} (${timezone})`;
}

/** Such as "2027-01-20 02:30". It has an offset only where it would be ambiguous, in the hour that clocks repeat. */
export function windowText(time, zone) {
  const instant = new Date(time).getTime();
  const offset = offsetAt(instant, zone);
  if (offset === null) return `${clockText(instant)}Z`;
  const local = instant + offset;
  const nearby = [offsetAt(instant - DAY_MS, zone), offsetAt(instant + DAY_MS, zone)];
  const isRepeated = nearby.some((other) => other !== offset && offsetAt(local - other, zone) === other);
  return clockText(local) + (isRepeated ? offsetText(offset) : "");
}

export const windowInZone = (time, zone) => `${windowText(time, zone)} ${zone}`;
export const windowTime = (time, zone) => h("time", { datetime: time, title: time }, windowText(time, zone));

const clockText = (local) => new Date(local).toISOString().slice(0, 19).replace("T", " ").replace(/:00$/, "");
const offsetText = (offset) => (offset < 0 ? "-" : "+") + new Date(Math.abs(offset)).toISOString().slice(11, 16);

/** The zone's distance from UTC in milliseconds, or null if the zone is newer than this browser. */
function offsetAt(instant, zone) {
  try {
    const options = { timeZone: zone, timeZoneName: "longOffset" };
    if (!formats.has(zone)) formats.set(zone, new Intl.DateTimeFormat("en", options));
  } catch {
    return null;
  }
  const [, sign, hours = 0, minutes = 0] = formats.get(zone).format(instant).match(/GMT(?:([+-])(\d\d):(\d\d))?/);
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE_MS;
}
