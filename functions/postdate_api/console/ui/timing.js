// When a schedule runs, in its list and on its page.

import { h } from "../core/dom.js";
import { duration } from "../core/format.js";

export function timingOf({ cron, every, timezone }) {
  return cron ? [h("code", cron), ` in ${timezone}`] : `Every ${duration(every)}`;
}
