// Replaying or cancelling all that match a filter: counted first, then confirmed.

import { collect, get, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { deliveries, number } from "../core/format.js";
import { lacks } from "../core/session.js";
import { checkbox, openDialog } from "../ui/dialog.js";
import { button, notice } from "../ui/widgets.js";

const MAX_ENDPOINTS_CHECKED = 200;
const REPLAY = {
  route: "replay",
  verb: "Replay",
  done: "Replayed",
  kind: "primary",
  effect: "Each is sent again now, with the same id and a fresh set of attempts.",
};
const CANCEL = {
  route: "cancel",
  verb: "Cancel",
  done: "Cancelled",
  kind: "danger",
  effect: "No further attempt will be made on any of them.",
};

export function bulkActions(filter, hasMatches) {
  const barred = lacks("write") || (!hasMatches && "Nothing matches.");
  const canCancel = ["pending", "held", "dead"].includes(filter.state);
  const isDead = filter.state === "dead";
  return [
    button("Cancel all", () => confirm(CANCEL, filter), {
      iconName: "barred",
      forbidden: barred || (!canCancel && "Choose pending, held or dead deliveries first."),
    }),
    button("Replay all", () => confirm(REPLAY, filter), {
      iconName: "replay",
      kind: isDead ? "primary" : "plain",
      forbidden: barred || (!isDead && "Only dead letters can be replayed all at once."),
    }),
  ];
}

/** Goes through every page, or until the dialog is closed. `progress` survives an error, so a retry goes on. */
async function walk(route, body, dialog, onProgress, progress = { count: 0, cursor: null }) {
  do {
    const page = await post(`bulk/${route}`, { ...body, cursor: progress.cursor });
    progress.count += page.count;
    progress.cursor = page.cursor;
    onProgress(progress.count);
  } while (progress.cursor && dialog.open);
  return progress.count;
}

async function confirm(action, filter) {
  const selection = { ...filter };
  const progress = { count: 0, cursor: null };
  const summary = h("p", { role: "status" }, "Counting…");
  const extras = h("div.extras");
  const bar = h("progress", { hidden: true, value: 0, "aria-label": "Progress" });
  // "any" is spelled out, in case a filter was typed and never applied.
  const stated = Object.entries({ state: null, tag: "any", endpoint: "any", ...filter });
  const terms = stated.map(([name, value]) => h("span.badge.plain", `${name}: ${value}`));
  const { dialog, yes, problem } = openDialog({
    title: `${action.verb} all that match?`,
    content: [h("p.terms", terms), summary, extras, bar],
    confirm: action.verb,
    kind: action.kind,
    async submit(values) {
      bar.hidden = false;
      const body = { ...selection, ...(values.expired && { ignore_expiry: true }) };
      const count = await walk(action.route, body, dialog, showProgress, progress);
      return `${action.done} ${deliveries(count)}${progress.cursor ? ", then stopped" : ""}.`;
    },
  });

  function showProgress(count) {
    bar.value = count;
    summary.textContent = `${action.done} ${number(count)} of ${number(bar.max)}. Closing this stops the rest.`;
  }

  function offer(count) {
    bar.max = Math.max(count, 1);
    yes.textContent = `${action.verb} ${deliveries(count)}`;
    yes.disabled = count === 0;
  }

  function count(more) {
    const onProgress = (soFar) => (summary.textContent = `Counting… ${number(soFar)}`);
    return walk(action.route, { ...selection, ...more, dry_run: true }, dialog, onProgress);
  }

  yes.disabled = true;
  try {
    // What dies after the count was not confirmed.
    if (filter.state === "dead") selection.until = (await get("status")).now;
    const plain = await count();
    if (action === REPLAY) {
      const withExpired = await count({ ignore_expiry: true });
      if (withExpired > plain) {
        const choice = checkbox("expired", `Also send ${deliveries(withExpired - plain)} that expired`);
        choice.addEventListener("change", ({ target }) => offer(target.checked ? withExpired : plain));
        extras.append(choice);
      }
      extras.append(...(await disabledEndpointWarnings(filter)));
    }
    summary.textContent = plain ? action.effect : `There is nothing to ${action.route} as things stand.`;
    offer(plain);
  } catch (error) {
    summary.textContent = "They could not be counted, and nothing was changed.";
    problem.textContent = error.message;
  }
}

async function disabledEndpointWarnings({ endpoint }) {
  const { items } = await collect("endpoints", {}, MAX_ENDPOINTS_CHECKED);
  const names = items.filter(({ state }) => state === "disabled").map(({ name }) => name);
  const relevant = names.filter((name) => !endpoint || name === endpoint);
  const advice = "Deliveries to a disabled endpoint die again unsent. Resume it first.";
  return relevant.length ? [notice("warn", `Disabled: ${relevant.join(", ")}`, advice)] : [];
}
