// Adding, editing and deleting an endpoint.

import { field, openForm, textInput } from "../../common/dialog.js";
import { h } from "../../common/dom.js";
import { visible } from "../../common/format.js";
import { ApiError } from "../../common/http.js";
import { button } from "../../common/widgets.js";
import { call, post } from "../core/api.js";
import { go } from "../core/router.js";
import { eventsField } from "../ui/events-field.js";
import { HIDDEN, headersField } from "../ui/headers-field.js";
import { titleOf } from "../ui/health.js";

const MAX_ENDPOINTS = 20;
const MAX_DESCRIPTION_LENGTH = 200;

export function addButton(count) {
  const forbidden = count >= MAX_ENDPOINTS && `You can have ${MAX_ENDPOINTS} endpoints. Delete one to add another.`;
  return button("Add an endpoint", add, { iconName: "plus", kind: "primary", forbidden });
}

export const editButton = (endpoint) => button("Edit", () => edit(endpoint));
export const deleteButton = (endpoint) => button("Delete", () => remove(endpoint));

function add() {
  openEndpointForm("Add an endpoint", "Add", { url: "", description: null, headers: {} }, async (body) => {
    const { name } = await post("/endpoints", body);
    go(`endpoint/${name}`);
    return "Added. Give its signing secret to your server, then send a test.";
  });
}

function edit(endpoint) {
  openEndpointForm("Edit the endpoint", "Save", endpoint, async (body) => {
    if (Object.values(body).every((value) => value === undefined)) return "Nothing was changed.";
    await call("PATCH", `/endpoints/${endpoint.name}`, { body });
    return "Saved.";
  });
}

/** `save` gets only what was changed, because a URL and headers read back with their secret parts hidden. */
function openEndpointForm(title, confirm, before, save) {
  const url = textInput("url", {
    value: before.url, required: true, inputmode: "url", placeholder: "https://example.com/webhooks",
  });
  const description = h("input", {
    name: "description", value: before.description, maxlength: MAX_DESCRIPTION_LENGTH, autocomplete: "off",
  });
  const urlHint = before.url.includes(HIDDEN)
    ? `The parts shown as ${HIDDEN} are hidden. To change the URL, type all of it again.`
    : "Where we send webhooks. It must be reachable from the internet.";
  const events = eventsField(before.topics);
  const headers = headersField(before.headers);
  const changed = ({ value, defaultValue }) => (value === defaultValue ? undefined : value.trim() || null);
  openForm({
    title,
    content: h("div.fields",
      field("URL", url, urlHint),
      field("Description", description, "Optional. A name to know it by."),
      events.element,
      headers.element),
    confirm,
    submit() {
      const problem = changed(url) !== undefined && problemWithUrl(url.value.trim(), before.url, headers.keptHidden());
      if (problem) throw new ApiError(problem, 0, "url");
      return save({
        url: changed(url), description: changed(description), topics: events.read(), headers: headers.read(),
      });
    },
  });
  url.focus();
}

/** The API refuses these too, but its advice is about JSON, and this is about the form. */
function problemWithUrl(url, before, keptHeaders) {
  if (!/^https?:\/\//i.test(url)) return "The URL has to start with https://";
  if (before.includes(HIDDEN) && url.includes(HIDDEN)) return `The URL still has ${HIDDEN}. Type the real value there.`;
  const originOf = (text) => URL.canParse(text) && new URL(text).origin;
  if (!keptHeaders.length || originOf(url) === originOf(before)) return null;
  return `Saved headers are not passed on to another server. Type the value again, or remove: ${keptHeaders.join(", ")}`;
}

function remove(endpoint) {
  openForm({
    title: "Delete this endpoint?",
    content: [
      h("p.stack", h("strong", titleOf(endpoint)), h("code", visible(endpoint.url))),
      h("p", "It gets no more webhooks, not even those that are waiting. Its secret is lost. This cannot be undone."),
    ],
    confirm: "Delete",
    kind: "danger",
    async submit() {
      await call("DELETE", `/endpoints/${endpoint.name}`);
      location.replace("#/"); // So that Back does not lead to what is gone.
      return "Deleted the endpoint.";
    },
  });
}
