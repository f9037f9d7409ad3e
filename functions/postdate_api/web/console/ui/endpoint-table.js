// Endpoints as rows: how each is doing, its last error, and how much it holds.

import { h } from "../../common/dom.js";
import { total, visible } from "../../common/format.js";
import { ago, quiet } from "../../common/widgets.js";
import { pauseOrResume } from "../actions/endpoint.js";
import { mayHaveRetries } from "../core/health.js";
import { endpointBadge, heldCount, limitsOf } from "./endpoint-facts.js";
import { answerOf, excerptOf, urlText } from "./explain.js";
import { link } from "./links.js";
import { priorityMark } from "./message.js";
import { recordTable, stacked } from "./table.js";

const DISABLED_NOTES = { gone: "It answered 410", kept_failing: "It failed for five days" };
const HEALTH_COLUMNS = {
  Endpoint: ({ tenant, name, url, arn, priority, description, portal }) => [
    stacked(link(name, `endpoints/${name}`, { tenant }), urlText(arn ?? url)),
    (portal || description) && h("div.line.detail", portal && h("strong", "Portal "), h("bdi", visible(description ?? ""))),
    priorityMark({ priority }),
  ],
  State: (endpoint) => [
    stacked(endpointBadge(endpoint), healthNote(endpoint)),
    endpoint.stopped?.reason && h("div.detail", DISABLED_NOTES[endpoint.stopped.reason]),
    endpoint.stopped?.note && h("div.detail.sentence", visible(endpoint.stopped.note)),
  ],
  "Last error": ({ failure }) =>
    failure && stacked([answerOf(failure), quiet(" · ", ago(failure.at))], excerptOf(failure)),
  Waiting: waiting,
};
const ALL_COLUMNS = {
  ...HEALTH_COLUMNS,
  Limits: (endpoint) => stacked(limitsOf(endpoint), endpoint.topics.length > 0 && `Topics: ${endpoint.topics.join(", ")}`),
  Action: pauseOrResume,
};

function waiting(endpoint) {
  const { tenant, name, held, retries } = endpoint;
  const line = (text, state, isNone) =>
    h("div.unbroken", isNone ? quiet(text) : link(text, "deliveries", { tenant, state, endpoint: name }));
  const retryText = retries ? `${total(retries)} to retry` : "Retries not counted";
  return [
    line(`${heldCount(endpoint)} held`, "held", held === 0),
    mayHaveRetries(endpoint) && line(retryText, "retrying", retries?.total === 0),
  ];
}

function healthNote({ stopped, health: { status, failing_since: since, last_success_at: successAt } }) {
  if (stopped?.at) return ["Stopped ", ago(stopped.at)];
  if (since) return ["Began failing ", ago(since)];
  if (successAt) return ["Last success ", ago(successAt)];
  return status === "unknown" ? "No attempt yet" : "No success yet";
}

// Both take endpoints from `withFailures` and `withRetries`.
export const healthTable = (endpoints) => recordTable(HEALTH_COLUMNS, endpoints, ({ name }) => name);
export const endpointTable = (endpoints) => recordTable(ALL_COLUMNS, endpoints, ({ name }) => name);
