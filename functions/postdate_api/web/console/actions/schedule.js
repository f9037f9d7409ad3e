// What can be done to a schedule and its runs.

import { h } from "../../common/dom.js";
import { sentences } from "../../common/format.js";
import { button } from "../../common/widgets.js";
import { api } from "../core/api.js";
import { lacks } from "../core/session.js";
import { CATCH_UPS } from "../ui/schedule-story.js";
import { openDialog } from "../ui/tenant-dialog.js";
import { backfill } from "./backfill.js";

const action = (label, act, iconName) => button(label, act, { iconName, forbidden: lacks("write") });

function confirmedAction({ tenant, name }, label, iconName, path, { title, effect, done }) {
  function ask() {
    const idempotencyKey = crypto.randomUUID();
    const submit = () => api(tenant).post(`schedules/${name}/${path}`, {}, { idempotencyKey }).then(() => done);
    openDialog({ tenant, title, content: h("p", effect), confirm: label, submit });
  }
  return action(label, ask, iconName);
}

export function pauseOrResume(schedule) {
  const { name, state, catch_up: catchUp } = schedule;
  if (state === "paused") {
    const wording = { title: `Resume ${name}?`, effect: CATCH_UPS[catchUp], done: `Resumed ${name}.` };
    return confirmedAction(schedule, "Resume", "play", "resume", wording);
  }
  const effect = "No more runs start. One that is going finishes.";
  const wording = { title: `Pause ${name}?`, effect, done: `Paused ${name}.` };
  return confirmedAction(schedule, "Pause", "pause", "pause", wording);
}

export function runNow(schedule) {
  const { name, state, running, overlap } = schedule;
  const others = state === "paused" ? "The schedule stays paused." : "The regular ones go on as planned.";
  const turn = running > 0 && overlap !== "allow" && "It waits for the run that is going.";
  const effect = sentences("This is an extra run.", turn, others);
  const wording = { title: `Run ${name} now?`, effect, done: "Run requested." };
  return confirmedAction(schedule, "Run now", "send", "trigger", wording);
}

/** A Backfill button for a window that did not run, a Retry button for a failed run, or else nothing. */
export function repair(schedule, run) {
  const didNotRun = ["missed", "skipped"].includes(run.status) && run.origin !== "trigger";
  if (didNotRun) return backfill(schedule, run.window, run.until ?? run.window);
  if (run.status !== "failed") return null;
  const wording = { title: "Retry this run?", effect: "It goes on from its cursor.", done: "Retry requested." };
  return confirmedAction(schedule, "Retry", "replay", `runs/${run.id}/retry`, wording);
}
