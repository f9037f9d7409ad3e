// The API's errors are written for a program's author: they name JSON fields, and give times in UTC. The console names
// its own labels, and gives times as its pages do.

import { exactly, isTime, words } from "./format.js";

const ADVICE = [
  ['; to send it anyway, set "ignore_expiry": true', ". Close this and replay it again to send it anyway"],
  ["; in a query, write '+' as %2B", ""],
  [/use RFC 3339, .*/, 'write a time such as "2027-01-15 09:00"'],
  ["is too small for a Unix time", "is not a date"],
  ["PUT it first", "create it first"],
];
// Not in quotes, because what is quoted is the user's own text.
const UTC_TIME = /(?<!['"])\b\d{4}-\d\d-\d\dT[\d:.]+Z/g;

/** `labelOf` gives the label of the control for one of the API's fields, if there is a form and it has one. */
export function inFormWords({ message, field }, labelOf = () => null) {
  const label = (name) => labelOf(name) ?? words(name);
  const hasPrefix = field && message.startsWith(`${field}: `);
  let text = hasPrefix ? message.slice(field.length + 2) : message;
  for (const [inApi, inForm] of ADVICE) text = text.replace(inApi, inForm);
  text = text.replace(/`([a-z_]+)`/g, (_, name) => `“${label(name)}”`);
  text = text.replace(UTC_TIME, (time) => (isTime(time) ? exactly(time) : time));
  return hasPrefix ? `${label(field)}: ${text}` : text;
}
