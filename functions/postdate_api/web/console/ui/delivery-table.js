// Deliveries as rows.

import { h } from "../../common/dom.js";
import { plural, words } from "../../common/format.js";
import { ago, badge, quiet } from "../../common/widgets.js";
import { stateOf } from "../core/filter.js";
import { answerOf, destination, excerptOf, tagLinks } from "./explain.js";
import { link } from "./links.js";
import { priorityMark } from "./message.js";
import { recordTable, stacked } from "./table.js";
import { waitingSentence } from "./waiting.js";

const COLUMNS = {
  Delivery: ({ tenant, id, tags, schedule, priority }) => [
    stacked(h("code", link(id, `deliveries/${id}`, { tenant })), !tags.length && schedule),
    tags.length > 0 && h("div.detail.tags", tagLinks({ tenant, tags })),
    priorityMark({ priority }),
  ],
  State: (delivery) => [
    stacked(badge(stateOf(delivery)), delivery.reason && words(delivery.reason)),
    delivery.explanation && h("div.detail.sentence", waitingSentence(delivery)),
  ],
  Destination: (delivery) => stacked(destination(delivery), delivery.order_key && `Order key ${delivery.order_key}`),
  "Last answer": ({ attempts }) => {
    const last = attempts.at(-1);
    if (!last) return quiet("Not tried");
    return stacked([answerOf(last), quiet(` · ${plural(last.number, "attempt")}`)], excerptOf(last));
  },
  When: (delivery) => ago(delivery.finished_at ?? delivery.next_attempt_at ?? delivery.due_at),
};

export const deliveryTable = (deliveries) => recordTable(COLUMNS, deliveries, ({ id }) => id);
