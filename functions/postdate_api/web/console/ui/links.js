// Links to the console's pages, and the heading that leads back to a list.

import { h } from "../../common/dom.js";
import { words } from "../../common/format.js";
import { pageHeading } from "../../common/widgets.js";
import { href } from "../core/router.js";

export const link = (text, path, query) => h("a", { href: href(path, query) }, text);

export const heading = ({ parent, ...parts }) => pageHeading({ ...parts, parentLink: parent && link(words(parent), parent) });
