// Compiled, never run. Each line is something that a user's program should, or should not, be able to say.

import createClient from "openapi-fetch";
import type { components, paths } from "./postdate.js";

type Schemas = components["schemas"];
const api = createClient<paths>();
const path = { name: "a" };

// A field with a default is optional.
await api.POST("/v1/deliveries", { body: { endpoint: "a", delay: "1h", retry: { max_attempts: 3 } } });
await api.POST("/v1/bulk/cancel", { body: { tag: "a" } });
await api.POST("/v1/topics/{topic}", { params: { path: { topic: "a.b" } }, body: { payload: { a: [1, null] } } });
await api.PUT("/v1/endpoints/{name}", { params: { path }, body: { url: "u", headers: { A: "b" } } });
await api.PATCH("/v1/endpoints/{name}", { params: { path }, body: { headers: { A: null } } });
await api.PUT("/v1/schedules/{name}", { params: { path }, body: { endpoint: "a", cron: "@daily" } });
await api.POST("/v1/endpoints/{name}/resume", { params: { path } });
await api.POST("/v1/bulk/create", { body: { deliveries: [{ url: "u" }] } });
await api.GET("/v1/deliveries", { params: { query: { tenant: "*" } } });
await api.PUT("/v1/tenants/{name}", { params: { path } });
await api.POST("/v1/keys", { body: { scope: "write", tenant: "customer:*", expires_after: "90d" } });

// @ts-expect-error A key's tenant is never null, which would make a key for the whole stack.
await api.POST("/v1/keys", { body: { scope: "write", tenant: null } });
// @ts-expect-error A create needs a body.
await api.POST("/v1/deliveries", {});
// @ts-expect-error A bulk create's items are typed.
await api.POST("/v1/bulk/create", { body: { deliveries: [{ precise: "yes" }] } });
// @ts-expect-error There is no such state.
await api.GET("/v1/deliveries", { params: { query: { state: "late" } } });

const { data, error } = await api.GET("/v1/deliveries", { params: { query: { state: "dead", limit: 5 } } });
export const code: string | undefined = error?.code;
export const status: number | null | undefined = data?.items[0]?.attempts[0]?.status;
export const tenant: string | undefined = data?.items[0]?.tenant;
export const due: string | undefined = data?.items[0]?.due_at;

// An answer's field that may be absent is optional too.
export const refused: Schemas["BulkItemView"] = { status: 422 };

// A PUT answers with what it stored, or in a dry run with what would change.
const endpoint = await api.PUT("/v1/endpoints/{name}", { params: { path }, body: { url: "u" } });
export const endpointState: "active" | "paused" | "disabled" | undefined = endpoint.data?.state;
export const changes: string[] = endpoint.data && "changes" in endpoint.data ? endpoint.data.changes : [];
const schedule = await api.PUT("/v1/schedules/{name}", { params: { path }, body: { url: "u", every: 60 } });
export const nextRuns: string[] | undefined = schedule.data?.next_runs;
export const state: string = !schedule.data || "changes" in schedule.data ? "" : schedule.data.state;
// @ts-expect-error A schedule is never disabled.
export const isDisabled = schedule.data?.state === "disabled";
