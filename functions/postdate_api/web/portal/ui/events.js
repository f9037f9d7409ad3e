// Events, each with the provider's sentence about it.

import { h } from "../../common/dom.js";
import { visible } from "../../common/format.js";
import { currentLink } from "../core/link.js";

export const offeredEvents = () => Object.keys(currentLink().topics);

export function describedEvent(event) {
  const { topics } = currentLink();
  const about = Object.hasOwn(topics, event) && topics[event];
  return h("span.event", h("code", event), about && h("span.detail", visible(about)));
}

export const eventList = (events) => h("ul.events", events.map((event) => h("li", describedEvent(event))));
