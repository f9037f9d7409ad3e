// Schedules a reminder from Node, with types generated from the stack's own OpenAPI document:
//
//   npm install openapi-fetch
//   npx openapi-typescript "$POSTDATE_URL/openapi.json" --output postdate.d.ts

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import createClient from "openapi-fetch";
import type { components, paths } from "./postdate.js";

type NewDelivery = components["schemas"]["CreateDelivery"];
type Delivery = components["schemas"]["DeliveryView"];

const TRIES = 6;
const TIMEOUT_MS = 35_000; // Longer than the 30 seconds after which API Gateway gives up.

const { POSTDATE_URL, POSTDATE_API_KEY, POSTDATE_TENANT } = process.env;
if (!POSTDATE_URL || !POSTDATE_API_KEY) throw new Error("Set POSTDATE_URL and POSTDATE_API_KEY.");
const api = createClient<paths>({ baseUrl: POSTDATE_URL, headers: { Authorization: `Bearer ${POSTDATE_API_KEY}` } });

// A try whose answer was lost may have worked. Every try carries the same key, so there is one delivery at most.
export async function schedule(delivery: NewDelivery, key: string = randomUUID()): Promise<Delivery> {
  for (let tries = 1; ; tries++) {
    const answer = await api
      .POST("/v1/deliveries", {
        body: delivery,
        // An unset tenant is left out, which means the key's own or `default`. An empty one is sent, and refused.
        params: { query: { tenant: POSTDATE_TENANT }, header: { "Idempotency-Key": key } },
        signal: AbortSignal.timeout(TIMEOUT_MS),
      })
      .catch((cause: unknown) => ({ cause, data: undefined, error: undefined, response: undefined }));
    if (answer.data) return answer.data;

    const { response, error } = answer;
    const mayPass = !response || response.status === 429 || response.status >= 500;
    if (!mayPass || tries === TRIES) {
      throw new Error(`Postdate: ${error?.detail ?? response?.status ?? "no answer"}`, { cause: answer });
    }
    const askedMs = 1000 * (Number(response?.headers.get("Retry-After")) || 0);
    await sleep(askedMs + 125 * 2 ** tries * (0.5 + Math.random() / 2));
  }
}

// A key made from your own data also covers a program that crashes and runs again.
export function remind(url: string, user: number, at: Date): Promise<Delivery> {
  return schedule({ url, at: at.toISOString(), tag: `user:${user}`, payload: { user } }, `reminder:${user}`);
}
