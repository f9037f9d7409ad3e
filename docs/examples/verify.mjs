// A receiver in Node, with no dependencies:  POSTDATE_SIGNING_SECRET=whsec_... PORT=3000 node verify.mjs

import { createHmac, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";

const TOLERANCE_SECONDS = 5 * 60;
const MAX_BODY_BYTES = 3 * 1024 * 1024; // A body is up to 2 MiB, and a schedule wraps its payload in a little more.

const secret = (process.env.POSTDATE_SIGNING_SECRET ?? "").trim();
if (!/^whsec_[A-Za-z0-9+/]{32,86}={0,2}$/.test(secret)) {
  // With an empty key, anyone could sign.
  throw new Error("Set POSTDATE_SIGNING_SECRET to what `postdate secret` prints.");
}
const key = Buffer.from(secret.slice("whsec_".length), "base64");

// `body` is a Buffer of the bytes as they came. Parsing and stringifying would change them.
function isFromPostdate(body, headers) {
  const { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signatures } = headers;
  const isFresh = Math.abs(Date.now() / 1000 - Number(timestamp)) <= TOLERANCE_SECONDS;
  if (!id || !signatures || !isFresh) return false;
  const digest = createHmac("sha256", key).update(`${id}.${timestamp}.`).update(body).digest("base64");
  const expected = Buffer.from(`v1,${digest}`);
  // There are several while a secret is being rotated.
  return signatures
    .split(" ")
    .map((signature) => Buffer.from(signature))
    .some((signature) => signature.length === expected.length && timingSafeEqual(signature, expected));
}

// Outside the default tenant, `webhook-id` is TENANT/ID. It is signed, and the Postdate-Tenant header is not.
function identify(headers) {
  const id = headers["webhook-id"];
  const [deliveryId, tenant = "default"] = id.split("/").reverse();
  return { id, tenant, deliveryId };
}

const server = createServer((request, response) => {
  const chunks = [];
  let size = 0;
  request.on("data", (chunk) => {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) request.destroy();
    else chunks.push(chunk);
  });
  request.on("end", () => {
    const body = Buffer.concat(chunks);
    if (!isFromPostdate(body, request.headers)) return response.writeHead(401).end();
    // Do the work here, once for each `id`, and answer after it is committed. Two tenants may share a `deliveryId`.
    const { id, tenant, deliveryId } = identify(request.headers);
    console.log(`verified ${id}, ${body.length} bytes: delivery ${deliveryId} of ${tenant}`);
    response.writeHead(204).end();
  });
});

server.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${server.address().port}`);
});
