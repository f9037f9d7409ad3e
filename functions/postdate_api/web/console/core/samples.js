// Reading a few deliveries by id, which may be in several tenants.

import { api, loadEach, unlessGone } from "./api.js";

const MAX_SAMPLES = 30; // Their ids have to fit in one URL, and each tenant among them is a request of its own.

/** Reads the first few of `wanted`, which are `{tenant, id}`. Gives a function that finds one of them. */
export async function loadSamples(wanted, state) {
  const first = wanted.slice(0, MAX_SAMPLES);
  function loadIn(tenant) {
    const ids = first.filter((each) => each.tenant === tenant).map(({ id }) => id);
    return api(tenant).collect("deliveries", { state, ids: ids.join() }, ids.length).catch(unlessGone);
  }
  const pages = await loadEach([...new Set(first.map(({ tenant }) => tenant))], loadIn);
  const samples = pages.flatMap((page) => page?.items ?? []);
  return ({ tenant, id }) => samples.find((sample) => sample.tenant === tenant && sample.id === id);
}
