// Dropping a schedule's waiting runs. It takes those that a backfill queued, and the others only if the user says so.

import { checkbox } from "../../common/dialog.js";
import { h } from "../../common/dom.js";
import { number, plural, sentences } from "../../common/format.js";
import { button } from "../../common/widgets.js";
import { api } from "../core/api.js";
import { lacks } from "../core/session.js";
import { openDialog } from "../ui/tenant-dialog.js";
import { windowText } from "../ui/timing.js";

const BACKFILLED = { origin: "backfill" };
const KINDS = { schedule: "regular", catch_up: "catching up", trigger: "requested by hand" };
const OTHERS_EFFECT = "One that never started is then recorded as skipped, and a failed one that waited for its retry "
  + "stays failed.";

export function dropWaiting(schedule) {
  return button("Drop waiting runs", () => ask(schedule), { iconName: "barred", forbidden: lacks("write") });
}

async function ask({ tenant, name, timezone }) {
  const { call } = api(tenant);
  const drop = (query) => call("DELETE", `schedules/${name}/runs`, { query: { status: "waiting", ...query } });
  const preview = () => drop({ ...BACKFILLED, dry_run: true });
  const counted = await preview();
  const { count, others_count: othersCount } = counted;
  const choice = checkbox("others", `Also drop ${plural(othersCount, "other run")}`);
  let droppedCount = 0; // It adds up over tries, because one can fail between its two calls.
  const { yes } = openDialog({
    tenant,
    title: "Drop waiting runs?",
    content: [
      h("p", count
        ? `This drops ${plural(count, "run")} that a backfill queued. Each window then reads as it did before the backfill.`
        : "No run that a backfill queued is waiting."),
      othersCount > 0 && [otherRuns(counted, timezone), choice, h("p.quiet", OTHERS_EFFECT)],
    ],
    confirm: "Drop",
    kind: "danger",
    async submit(values) {
      // The API cannot drop runs by id, so a window that has come since would go too, without having been shown.
      if (values.others && hasNewOthers(counted, await preview())) {
        throw new Error("Another run has begun to wait since this opened. Close this, and look again.");
      }
      // The backfill's go first, because a drop without `origin` would leave the windows that it added as skipped.
      let answer;
      for (const query of values.others ? [BACKFILLED, {}] : [BACKFILLED]) {
        answer = await drop(query);
        droppedCount += answer.count;
      }
      const left = answer.others_count > 0 && `${plural(answer.others_count, "other is", "others are")} still waiting.`;
      return sentences(`Dropped ${plural(droppedCount, "waiting run")}.`, left);
    },
  });

  function offer(withOthers) {
    const chosen = count + (withOthers ? othersCount : 0);
    yes.textContent = `Drop ${plural(chosen, "run")}`;
    yes.disabled = chosen === 0;
  }
  choice.addEventListener("change", ({ target }) => offer(target.checked));
  offer(false);
}

function otherRuns({ others, others_count: count }, zone) {
  const item = (run) => h("li", `${windowText(run.window, zone)}, ${run.started_at ? "to be retried" : KINDS[run.origin]}`);
  const unlisted = count - others.length;
  return h("div",
    h("p", `It leaves ${plural(count, "other run")} waiting (${zone}):`),
    h("ul.bullets", others.map(item), unlisted > 0 && h("li", `And ${number(unlisted)} more`)));
}

function hasNewOthers(shown, current) {
  const isNew = ({ id }) => !shown.others.some((run) => run.id === id);
  return current.others_count > shown.others_count || current.others.some(isNew);
}
