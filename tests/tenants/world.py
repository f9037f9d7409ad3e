"""One of everything in a tenant, under the same names whichever tenant it is. Only what it carries says whose it is."""

from tests.bodies.shortcuts import large
from tests.support.receiver import Say


def answer(request):
    owner, _, purpose = request.path.strip("/").partition("/")
    return Say(400 if purpose == "refusing" else 200, f"answer for {owner}".encode())


def fill(calls, receiver, owner):
    """`owner` is in each URL, header, body and answer. Run the clock for a few seconds afterwards."""
    url, refusing = f"{receiver.origin}/{owner}/hook", f"{receiver.origin}/{owner}/refusing"
    content = {"payload": {"of": owner}, "headers": {"X-Of": owner}, "tag": "user:1"}
    for name, settings in {
        "hook": {"url": url, "topics": ["order.*"], "max_concurrency": 5},
        "spare": {"url": refusing, "topics": ["order.paid"]},
        "paused": {"url": url},
    }.items():
        calls.ok("PUT", f"/v1/endpoints/{name}", settings)
    calls.ok("POST", "/v1/endpoints/paused/pause", {"note": owner})
    calls.create(id="sent", endpoint="hook", **content)
    calls.create(id="held", endpoint="paused", **content)
    calls.create(id="dead", url=refusing, callback_url=f"{receiver.origin}/{owner}/callback", **content)
    calls.create(id="working", url=url, receipt_timeout="1h", **content)
    calls.create(id="later", url=url, delay="1d", **content)
    calls.create(id="large", url=url, delay="1d", tag="user:2", **large())
    calls.create(id="debounced", url=url, delay="1d", debounce={"key": "save"}, **content)
    for name in ("first", "second"):
        calls.create(id=name, url=f"{receiver.origin}/shared", delay="1d", order_key="cart", **content)
    calls.ok("POST", "/v1/deliveries", {"url": url, "delay": "1d", **content}, headers={"Idempotency-Key": "once"})
    calls.ok("POST", "/v1/topics/order.paid", {"id": "event", **content})
    calls.ok("PUT", "/v1/schedules/nightly", {"url": refusing, "cron": "0 3 * * *", **content})
    calls.ok("POST", "/v1/schedules/nightly/trigger", headers={"Idempotency-Key": "once"})
    calls.ok("PUT", "/v1/schedules/weekly", {"endpoint": "hook", "every": "7d", **large()})
