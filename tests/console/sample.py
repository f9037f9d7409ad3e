"""A small shop's last few weeks, with something to see on every page."""

import random
from itertools import count

from tests.support.receiver import DROP, Say

DEAD_LETTER = "invoice-20417-paid"


def fill(served):
    healthy = served.receiver()
    served.put("endpoints/mailer", url=healthy.url, rate_limit={"count": 20, "per": 1}, topics=["trial-ending"])
    served.put("endpoints/warehouse", url=healthy.url, max_concurrency=4, topics=["order-paid", "order-refunded"])
    _schedules(served, healthy)
    _failures(served)
    served.ok("POST", "/v1/endpoints/warehouse/pause", {"note": "Stocktaking until Friday"})
    served.create_many([{"endpoint": "warehouse", "id": f"order-{n}-paid", "tag": "orders"} for n in range(881, 884)])
    _outage(served)
    rng = random.Random(7)
    reminder = {"endpoint": "mailer", "tag": "trial-reminders"}
    delays = [max(600, int(rng.gauss(*rng.choice([(5, 2), (15, 3), (15, 3)])) * 3600)) for _ in range(180)]
    served.create_many([{**reminder, "delay": delay, "payload": {"user": n}} for n, delay in enumerate(delays)])
    served.create(url=healthy.url, payload={"hello": "world"})
    for _ in range(4):
        served.advance("1m")


def add_tenants(served):
    healthy, down = served.receiver(), served.receiver(Say(503, b"Down for maintenance"))
    payments, shop = served.tenant("payments"), served.tenant("customer:globex")
    payments.put("endpoints/billing", url=served.receiver(Say(400, b"No such account")).url)
    payments.put("schedules/settlement", url=healthy.url, every="1m")
    payments.create(id=DEAD_LETTER, endpoint="billing", tag="invoices", payload={"invoice": 20417})
    shop.put("endpoints/orders", url=down.url, max_concurrency=1)
    shop.create_many([{"endpoint": "orders"}] * 12)
    served.advance("3m")


def _schedules(served, healthy):
    requests = count()

    def clean_up(request):
        if next(requests) == 9:
            return Say(422, b'{"error": "the ledger is being reconciled"}')
        more = {} if request.json()["cursor"] else {"Postdate-Cursor": "100"}
        return Say(headers={"Postdate-Count": 100 if more else 37, **more})

    nightly = {"cron": "30 2 * * *", "timezone": "Europe/Berlin", "payload": {"older_than_days": 90}}
    served.put("schedules/payment-cleanup", url=served.receiver(clean_up).url, **nightly)
    served.advance("9d")
    served.outage("3d")
    served.advance("6d")
    served.put("schedules/usage-rollup", url=healthy.url, every="1h")
    served.put("schedules/partner-export", url=healthy.url, cron="0 */3 * * *")
    served.advance("7h")
    served.ok("POST", "/v1/schedules/partner-export/pause")
    served.outage("30h")
    served.advance("3h")


def _outage(served):
    receiver = served.receiver()
    served.put("endpoints/acme", url=receiver.url, max_concurrency=1, topics=["order.*"])
    served.create_many([{"endpoint": "acme"}] * 9)
    served.advance("1m")
    receiver.answers(Say(503, b"<html><body><h1>Down for maintenance</h1></body></html>"))
    served.create_many([{"endpoint": "acme", "id": f"order-{n}-created", "order_key": f"order:{n}"} for n in range(12)])
    served.create(endpoint="acme", id="order-7-paid", order_key="order:7")


def _failures(served):
    def answer(request):
        headers = {"X-Request-Id": f"req_8f3c{request.at % 99991:05x}"}
        return {
            "1": Say(503, b"upstream connect error: connection pool exhausted", headers),
            "2": DROP,
        }.get(
            request.headers["postdate-attempt"],
            Say(401, b'{"error": "invalid_token", "message": "The access token expired."}', headers),
        )

    billing = served.receiver(answer)
    settings = {"headers": {"Authorization": "Bearer sample"}, "topics": ["invoice-paid"]}
    served.put("endpoints/billing", url=billing.url, breaker=False, **settings)  # So that it has dead letters.
    served.put("endpoints/old-crm", url=served.receiver(Say(410, b"This integration was removed.")).url)
    invoice = {"endpoint": "billing", "tag": "invoices", "expires_after": "3d"}
    for number in range(20411, 20418):
        data = {"invoice": number, "customer": "cus_Qx81LmT2", "amount": 14900, "currency": "EUR"}
        served.create(**invoice, id=f"invoice-{number}-paid", payload={"type": "invoice.paid", "data": data})
    served.create(endpoint="old-crm", id="contact-77-updated")
    served.advance("18m")
    search = served.receiver(Say(502, b"<html><body><h1>502 Bad Gateway</h1></body></html>"))
    served.create_many([{"url": search.url, "tag": "reindex", "retry": {"delays": ["2h"]}}] * 6)
