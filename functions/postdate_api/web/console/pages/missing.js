// A link that names no page.

import { h } from "../../common/dom.js";
import { empty } from "../../common/widgets.js";
import { link } from "../ui/links.js";

export const title = () => "Not found";
export const load = () => null;

export function render() {
  return h("div.card", empty("question", "Not found", "This link leads to no page.", link("Go to the overview", "")));
}
