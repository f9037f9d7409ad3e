// A link that names no page.

import { h } from "../core/dom.js";
import { empty, link } from "../ui/widgets.js";

export const title = () => "Not found";
export const load = () => null;

export function render() {
  return h("div.card", empty("question", "Not found", "This link leads to no page.", link("Go to the overview", "")));
}
