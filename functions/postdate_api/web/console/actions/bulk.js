// Cancelling, replaying or undoing the cancel of all that match a filter: counted first, then confirmed.

import { checkbox } from "../../common/dialog.js";
import { h } from "../../common/dom.js";
import { deliveries, number, plural, sentences, words } from "../../common/format.js";
import { showResult } from "../../common/toast.js";
import { button, notice, quiet } from "../../common/widgets.js";
import { api, unlessMissing } from "../core/api.js";
import { BulkRun, selectionsFor, selectionsToUndo } from "../core/bulk-run.js";
import { PENDING_STATES } from "../core/filter.js";
import { go, href } from "../core/router.js";
import { lacks } from "../core/session.js";
import { EVERY_TENANT } from "../core/tenants.js";
import { filterInForm, filterTerms } from "../ui/filter-form.js";
import { findTaggedSchedules, taggedSchedulesNotice } from "../ui/tagged-schedules.js";
import { inTenant, openDialog } from "../ui/tenant-dialog.js";

const MAX_ENDPOINTS_CHECKED = 200;
const STOPPED_ENDPOINT_ADVICE = {
  deleted: "Deliveries to a deleted endpoint go dead unsent when they fall due.",
  disabled: "Deliveries to a disabled endpoint go dead unsent when they fall due. Resume it first.",
  paused: "Deliveries to a paused endpoint are held until it is resumed.",
};
const BATCH_CANCELLED = "Cancelling a schedule's batch ends its run as failed. To go on from its cursor, retry the run.";
const BATCH_RESTORED = "If one is a schedule's batch, its failed run goes on only once it is delivered.";
const REPLAY = {
  route: "replay",
  verb: "Replay",
  done: "Replayed",
  kind: "primary",
  effect: "Each is due again now, with the same id and a fresh set of attempts.",
};
const CANCEL = {
  route: "cancel",
  verb: "Cancel",
  done: "Cancelled",
  kind: "danger",
  effect: "No further attempt will be made on any of them.",
};
const UNDO = {
  route: "replay",
  verb: "Restore",
  done: "Restored",
  kind: "primary",
  effect: "Each gets back its next attempt, which is due now if its time has passed, the attempts that it had left, and "
    + "its turn under an order key. A dead letter becomes one again. One that awaited a receipt was told to stop, so it "
    + "is retried as after an unknown outcome.",
};

/** `nothingToTake` is false, or the reason that the list offers nothing to act on. */
export function bulkActions(tenant, applied, nothingToTake) {
  if (tenant === EVERY_TENANT) return quiet("To act on a list, choose its tenant.");
  const forbidden = lacks("write") || nothingToTake;
  const canCancel = [...PENDING_STATES, "dead"].includes(applied.state);
  const isDead = applied.state === "dead";
  const start = (action) => async () => confirmBulk(tenant, action, await applyForm(applied));
  if (applied.state === "cancelled") return button("Undo cancels", start(UNDO), { iconName: "replay", forbidden });
  return [
    button("Cancel all", start(CANCEL), {
      iconName: "barred",
      forbidden: forbidden || (!canCancel && "Choose pending or dead deliveries first."),
    }),
    button("Replay all", start(REPLAY), {
      iconName: "replay",
      kind: isDead ? "primary" : "plain",
      forbidden: forbidden || (!isDead && "Only dead letters can be replayed all at once."),
    }),
  ];
}

export function replayDeadLettersButton({ tenant, name, state }, deadLetters) {
  const isDisabled = state === "disabled" && "Resume the endpoint first, or they die again unsent.";
  const forbidden = lacks("write") || (!deadLetters && "It has no dead letters.") || isDisabled;
  const start = () => confirmBulk(tenant, REPLAY, { state: "dead", endpoint: name });
  return button("Replay dead letters", start, { iconName: "replay", forbidden });
}

/** Applies whatever was typed into the form, so that the action takes what is on the screen. */
async function applyForm(applied) {
  const filter = filterInForm(applied);
  if (!filter) throw new Error("Since needs a whole date and a time. Complete it, or clear it.");
  const address = href("deliveries", filter);
  if (address !== href("deliveries", applied) && address !== location.hash) {
    go("deliveries", filter);
    // A change of page closes any dialog, so ours must open after it.
    await new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
  }
  if (filter.state === "cancelled" && !filter.since) throw new Error("Set Since first, so that earlier cancels stand.");
  return filter;
}

function confirmBulk(tenant, action, filter) {
  const select = (isWanted) => selectionsFor(tenant, filter, action.route, isWanted);
  return openBulkDialog(tenant, action, `${action.verb} all that match?`, filter, select);
}

function undoButton(cancel, filter) {
  const start = () => openBulkDialog(cancel.tenant, UNDO, "Undo that cancel?", filter, () => selectionsToUndo(cancel));
  return button("Undo", start, { iconName: "replay", kind: "primary" });
}

/** `select` gives the request bodies. It gets a function that says whether they are still wanted. */
function openBulkDialog(tenant, action, title, filter, select) {
  let counted, run;
  const summary = h("p", { role: "status" }, "Counting…");
  const extras = h("div.extras");
  const bar = h("progress", { hidden: true, value: 0, "aria-label": "Progress" });
  const { dialog, yes, showProblem } = openDialog({
    tenant,
    mayFollow: true,
    title,
    content: [h("p.terms", filterTerms(filter).map((term) => h("span.badge.plain", term))), summary, extras, bar],
    confirm: action.verb,
    kind: action.kind,
    async submit() {
      bar.hidden = false;
      for (const choice of extras.querySelectorAll("input")) choice.disabled = true; // A cursor is tied to it.
      const options = { ...counted.options, dry_run: false, as_of: counted.asOf };
      run ??= new BulkRun(tenant, action.route, counted.selections, options);
      try {
        await run.advance(isOpen, showProgress);
      } catch (error) {
        summary.textContent = `${outcome(action, run, counted.count)} It is safe to go on: none is done twice.`;
        const { message, nextStep } = result(); // The next step is there if the user gives up.
        if (nextStep) showResult({ message: inTenant(tenant, message), nextStep, iconName: "warning" });
        throw error;
      }
      return result();
    },
  });
  const isOpen = () => dialog.open;

  function result() {
    const canUndo = action === CANCEL && (run.count > 0 || run.hasLostAnswer);
    return { message: outcome(action, run, counted.count), nextStep: canUndo && undoButton(run, filter) };
  }

  function showProgress(count) {
    bar.value = count;
    summary.textContent = `${number(count)} of ${number(counted.count)} done. Closing this stops the rest.`;
  }

  function offer(dryRun) {
    counted = dryRun;
    bar.max = Math.max(counted.count, 1);
    summary.textContent = counted.count
      ? `${action.effect} ${inFlightNote(counted)}`
      : `There is nothing to ${action.verb.toLowerCase()} as things stand.`;
    yes.textContent = `${action.verb} ${deliveries(counted.count)}`;
    yes.disabled = counted.count === 0;
  }

  async function countAndOffer() {
    const selections = await select(isOpen);
    const onProgress = (soFar) => (summary.textContent = `Counting… ${number(soFar)}`);
    const count = (more) =>
      new BulkRun(tenant, action.route, selections, { ...more, dry_run: true }).advance(isOpen, onProgress);
    const unexpired = await count();
    const notes = await notesFor(tenant, action, filter);
    if (action.route === "replay") {
      const withExpired = await count({ ignore_expiry: true, as_of: unexpired.asOf });
      if (withExpired.count > unexpired.count) {
        const choice = checkbox("expired", `Also send ${deliveries(withExpired.count - unexpired.count)} that expired`);
        choice.addEventListener("change", ({ target }) => offer(target.checked ? withExpired : unexpired));
        extras.append(choice);
      }
    }
    extras.append(...notes.filter(Boolean));
    offer(unexpired);
  }

  yes.disabled = true;
  return countAndOffer().catch((error) => {
    summary.textContent = "They could not be counted, and nothing was changed.";
    showProblem(error);
  });
}

/** What has been done, set against the number that the user agreed to. */
function outcome(action, run, agreed) {
  const done = run.inFlight ? "Asked to cancel" : action.done;
  const isUncertain = run.hasLostAnswer && run.count < agreed;
  const part = `${isUncertain ? "at least " : ""}${number(run.count)} of the ${number(agreed)} counted`;
  const total = `${done} ${run.count < agreed ? part : deliveries(run.count)}${run.isFinished ? "" : ", then stopped"}.`;
  let note = "";
  if (isUncertain) {
    note = `An answer was lost, so the total is uncertain${run.isFinished ? ", but none is left to do" : ""}.`;
  } else if (run.count > agreed) {
    note = `The count missed ${number(run.count - agreed)}, because the list was a moment behind.`;
  } else if (run.count < agreed && run.isFinished) {
    note = "The others had changed meanwhile.";
  }
  return sentences(total, note, inFlightNote(run));
}

function inFlightNote({ inFlight }) {
  return inFlight ? `${plural(inFlight, "attempt is", "attempts are")} in flight, and may still succeed.` : "";
}

/** What the action leaves undone, although one might expect it. */
async function notesFor(tenant, action, filter) {
  if (action === CANCEL) {
    const schedules = filter.tag && taggedSchedulesNotice(filter.tag, await findTaggedSchedules(tenant, filter.tag));
    return [filter.state !== "dead" && h("p.quiet", BATCH_CANCELLED), schedules];
  }
  const endpointNotes = filter.host
    ? []
    : [deletedEndpointNote(action, filter), ...(await stoppedEndpointWarnings(tenant, filter))];
  return [action === UNDO && h("p.quiet", BATCH_RESTORED), ...endpointNotes];
}

function deletedEndpointNote(action, filter) {
  if (action === UNDO) return h("p.quiet", "Any whose endpoint was deleted go dead unsent, even if another has its name.");
  // The API replays the dead letters of a deleted endpoint only when the request names them in some way.
  const isNamed = filter.reason ? filter.reason === "endpoint_deleted" : filter.endpoint;
  if (!isNamed) return h("p.quiet", "Any whose endpoint was deleted are left out. Filter by endpoint alone to take them.");
  return h("p.quiet", "Any whose endpoint was deleted go to the endpoint that has its name now.");
}

async function stoppedEndpointWarnings(tenant, { endpoint }) {
  const { collect, get } = api(tenant);
  const endpoints = endpoint
    ? [(await get(`endpoints/${endpoint}`).catch(unlessMissing)) ?? { name: endpoint, state: "deleted" }]
    : (await collect("endpoints", {}, MAX_ENDPOINTS_CHECKED)).items;
  return Object.entries(STOPPED_ENDPOINT_ADVICE).map(([state, advice]) => {
    const names = endpoints.filter((each) => each.state === state).map(({ name }) => name);
    return names.length > 0 && notice("warn", `${words(state)}: ${names.join(", ")}`, advice);
  });
}
