// Counting a bulk action, and then doing it to no more than was counted.

import { api } from "./api.js";
import { PENDING_STATES, groupOf, listDeliveries } from "./filter.js";

const MAX_IDS = 1000; // In one bulk request.

/**
 * The request bodies that select what the filter's list shows. Each names the state, because a cancel by tag or ids
 * that names none takes dead letters too.
 *
 * Without a tag or an endpoint the API reads an index, which may catch up between the count and the action. So the
 * deliveries are named by id. So are those in one kind of pending state, such as held, which others can enter meanwhile.
 */
export async function selectionsFor(tenant, filter, route, isWanted) {
  const isUndo = filter.state === "cancelled"; // The API undoes cancels by tag or by ids, but not by endpoint.
  const isKindOfPending = filter.state !== "pending" && PENDING_STATES.includes(filter.state);
  if (!isKindOfPending && (filter.tag || (filter.endpoint && !isUndo))) return [filter];
  if (route === "replay" && !isUndo && !filter.host) {
    // Naming ids would also send a deleted endpoint's dead letters to whoever has its name now. So this stops at the
    // newest dead letter that the index shows.
    const { items: [newest], cursor } = await listDeliveries(tenant, filter, null, 1);
    return newest || cursor ? [{ ...filter, until: newest?.finished_at }] : [];
  }
  const selections = [];
  let cursor = null;
  do {
    const page = await listDeliveries(tenant, filter, cursor, MAX_IDS);
    if (page.items.length) selections.push({ ...filter, ids: page.items.map(({ id }) => id) });
    cursor = page.cursor;
  } while (cursor && isWanted());
  return selections;
}

/** The request bodies that undo a cancel, and no other. The cancel's own selectors only make the search shorter. */
export function selectionsToUndo({ selections, asOf }) {
  const ofThatCancel = { state: "cancelled", cancel_as_of: asOf };
  return selections.map((selection) => ({ ...ofThatCancel, ...groupOf(selection), ids: selection.ids }));
}

/** One pass over some selections. After an error, calling `advance` again goes on from where it stopped. */
export class BulkRun {
  count = 0;
  inFlight = 0;
  /** Whether a request may have worked although its answer never came. What it did is missing from `count`. */
  hasLostAnswer = false;
  #finished = 0;
  #cursor; // Undefined rather than null, so that it is left out of a first request.

  /** Without `options.as_of`, the first answer's applies to all the later requests. */
  constructor(tenant, route, selections, options) {
    Object.assign(this, { tenant, route, selections, options, asOf: options.as_of });
  }

  get isFinished() {
    return this.#finished === this.selections.length;
  }

  async advance(isWanted, onProgress) {
    const onUnknownOutcome = () => (this.hasLostAnswer = true);
    while (!this.isFinished && isWanted()) {
      const body = { ...this.selections[this.#finished], ...this.options, as_of: this.asOf, cursor: this.#cursor };
      const page = await api(this.tenant).post(`bulk/${this.route}`, body, { onUnknownOutcome });
      this.asOf ??= page.as_of;
      this.count += page.count;
      this.inFlight += page.in_flight;
      this.#cursor = page.cursor ?? undefined;
      if (!page.cursor) this.#finished++;
      onProgress(this.count);
    }
    return this;
  }
}
