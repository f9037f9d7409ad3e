// Backfilling a schedule. The dialog counts the range as it is typed, and runs only what it has counted.

import { now } from "../../common/clock.js";
import { field, textInput } from "../../common/dialog.js";
import { h } from "../../common/dom.js";
import { number, plural } from "../../common/format.js";
import { button } from "../../common/widgets.js";
import { api } from "../core/api.js";
import { lacks } from "../core/session.js";
import { openDialog } from "../ui/tenant-dialog.js";
import { windowText } from "../ui/timing.js";

const TYPING_PAUSE_MS = 300;
const NOTHING_TO_RUN = "No window in that range needs a run.";
const WAITS_FOR_RESUME = "The schedule is paused, so nothing starts until you resume it.";

/** A Backfill button whose range is prefilled to cover every gap in `runs`, which are newest first. */
export function backfillGaps(schedule, runs) {
  const missed = runs.filter(({ status }) => status === "missed");
  const since = missed.at(-1)?.window ?? schedule.unrecorded_since;
  const until = schedule.unrecorded_since ? now() : missed[0]?.until ?? missed[0]?.window;
  return backfill(schedule, since, until);
}

export function backfill(schedule, since, until) {
  return button("Backfill", () => ask(schedule, since, until), { iconName: "calendar", forbidden: lacks("write") });
}

function ask({ tenant, name, timezone }, since, until) {
  const { post } = api(tenant);
  const path = `schedules/${name}/backfill`;
  const input = (key, time) => textInput(key, { value: time ? windowText(time, timezone) : "", required: true });
  const [from, to] = [input("since", since), input("until", until)];
  const summary = h("p", { role: "status" });
  let counted = null;
  let edits = 0;
  let timer;

  const { yes, problem, showProblem } = openDialog({
    tenant,
    title: `Backfill ${name}`,
    content: [
      h("p", "Runs each window in the range that was missed, skipped or failed, or has no run, one at a time."),
      field("From", from),
      field("Until", to, `In ${timezone}. Write 2027-01-15 09:00, or 2027-01-15 for that whole day. Both ends count.`),
      summary,
    ],
    confirm: "Backfill",
    async submit() {
      if (!counted) throw new Error("The range has changed, and is not counted yet.");
      const { count, paused } = await post(path, { since: counted.first, until: counted.last });
      if (!count) return NOTHING_TO_RUN;
      return `Queued ${plural(count, "window")}.${paused ? ` ${WAITS_FOR_RESUME}` : ""}`;
    },
  });

  async function count() {
    if (!from.value.trim() || !to.value.trim()) return;
    const editsAtStart = edits;
    summary.textContent = "Counting…";
    const answer = await post(path, { since: from.value, until: to.value, dry_run: true }).catch((error) => error);
    if (edits !== editsAtStart) return;
    if (answer instanceof Error) {
      summary.textContent = "";
      showProblem(answer);
      return;
    }
    counted = answer;
    summary.replaceChildren(...describe(counted, timezone));
    yes.disabled = counted.count === 0;
  }

  function onEdit() {
    edits += 1;
    counted = null;
    yes.disabled = true;
    summary.textContent = problem.textContent = "";
    clearTimeout(timer);
    timer = setTimeout(count, TYPING_PAUSE_MS);
  }

  for (const control of [from, to]) control.addEventListener("input", onEdit);
  yes.disabled = true;
  count();
}

function describe({ count, before_creation: early, first, last, paused }, zone) {
  if (!count) return [NOTHING_TO_RUN];
  const [start, end] = [windowText(first, zone), windowText(last, zone)];
  const predates = `${number(early)} of them ${early === 1 ? "is" : "are"} from before the schedule was created.`;
  return [
    `This runs ${plural(count, "window")}, ${count === 1 ? `at ${start}` : `from ${start} to ${end}`}. `,
    early ? h("strong", `${predates} Check the dates. `) : "",
    paused ? WAITS_FOR_RESUME : "",
  ];
}
