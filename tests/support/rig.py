"""The whole stack in process, on a clock that moves only when a test pushes it."""

import base64
import json
from datetime import datetime
from functools import partial
from ipaddress import ip_address

import httpcore
import httpx

from postdate.contract.durations import parse_duration
from postdate.contract.times import to_millis
from postdate.local.clock import LocalClock
from postdate.local.emulated_aws import error_reply
from postdate.local.gateway import http_event
from postdate.local.host import LOCAL_PARAMETERS, Options
from postdate.local.stack import Stack
from postdate.server.platform import Platform
from postdate.server.store.timers import Timer, decode_timers, encode_timers
from tests.support.api_calls import ApiCalls
from tests.support.receiver import Receiver

API_URL = "http://postdate.test"
ROOT_KEY = "root-key-for-tests"
ACCOUNT = "123456789012"
START = "2027-01-14T09:00:20Z"


def millis(text):
    return to_millis(datetime.fromisoformat(text))


class Crash(BaseException):
    """The worker dies here: nothing in the product catches it."""


class OwnListenersOnly(httpcore.SyncBackend):
    """Whatever a test schedules, a socket is only ever opened to a listener that the test opened."""

    def __init__(self):
        self.ports = set()

    def connect_tcp(self, host, port, *more, **options):
        if host != "127.0.0.1" or port not in self.ports:
            raise httpcore.ConnectError("connection refused")
        return super().connect_tcp(host, port, *more, **options)


class DeliveryCalls(ApiCalls):
    def create(self, **fields):
        response = self.api.post("/v1/deliveries", json=fields)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def read(self, delivery_id):
        return self.ok("GET", f"/v1/deliveries/{delivery_id}")

    def ending(self, delivery_id):
        delivery = self.read(delivery_id)
        return delivery["state"], delivery["reason"]

    def outcomes(self, delivery_id):
        return [attempt["outcome"] for attempt in self.read(delivery_id)["attempts"]]

    def listed(self, path="/v1/deliveries", **query):
        items, cursor = [], {}
        while cursor is not None:
            page = self.ok("GET", path, params={**query, **cursor})
            items += page["items"]
            cursor = page["cursor"] and {"cursor": page["cursor"]}
        return items

    def bulk(self, action, **selectors):
        count, cursor = 0, {}
        while cursor is not None:
            page = self.ok("POST", f"/v1/bulk/{action}", {**selectors, **cursor})
            count += page["count"]
            cursor = page["cursor"] and {"cursor": page["cursor"]}
        return count


class Calls(DeliveryCalls):
    """The rig's calls, through another client."""

    def __init__(self, api):
        self.api = api


class _AddsTenant(httpx.BaseTransport):
    def __init__(self, inner, tenant):
        self._inner, self._tenant = inner, tenant

    def handle_request(self, request):
        request.url = request.url.copy_add_param("tenant", self._tenant)
        return self._inner.handle_request(request)


class Rig(DeliveryCalls):
    def __init__(
        self, emulator, *, start=START, parameters=None, strict=False, tls=None, migrated=True, aws_endpoint=None
    ):
        self.clock = LocalClock(frozen_at=millis(start))
        self.logs, self.metrics, self.calls = [], [], []
        self.dns = {}
        """From a host name to its addresses, or to a function that gives them."""
        self._sockets, self._receivers = OwnListenersOnly(), []
        parameters = {**({} if strict else LOCAL_PARAMETERS), **(parameters or {})}
        options = Options(api_key=ROOT_KEY, master_secret="master", api_url=API_URL, parameters=parameters)
        platform = Platform(
            sink=self._note, resolve=self._resolve, sockets=self._sockets, tls=tls, aws_endpoint=aws_endpoint
        )
        self.stack = Stack(options, emulator, self.clock, platform)
        if migrated:
            self.stack.migrate()
        self.host, self.app, self.queue = self.stack.host, self.stack.app, self.stack.host.queue
        self.host.aws.interceptors.append(lambda call, proceed: self.calls.append(call) or proceed(call))
        self.transport = httpx.MockTransport(self._gateway)
        self.api = self.client(ROOT_KEY)

    def client(self, key=None, tenant=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        transport = self.transport if tenant is None else _AddsTenant(self.transport, tenant)
        return httpx.Client(base_url=API_URL, transport=transport, headers=headers)

    def tenant(self, name, **settings):
        """Makes a tenant, and gives the root key's calls in it."""
        self.ok("PUT", f"/v1/tenants/{name}", settings)
        return Calls(self.client(ROOT_KEY, name))

    def with_key(self, scope="admin", **fields):
        """Makes a key, and gives the calls that use it."""
        return Calls(self.client(self.ok("POST", "/v1/keys", {"scope": scope, **fields})["key"]))

    def as_role(self, user_arn):
        """A transport whose events come as from a gateway that has checked this caller's signature."""
        return httpx.MockTransport(partial(self._gateway, context={"authorizer": {"iam": {"userArn": user_arn}}}))

    def receiver(self, *script, tls=None):
        receiver = Receiver(self.clock.now, tls).answers(*script or [200])
        self._receivers.append(receiver)
        self.allow_port(receiver.port)
        return receiver

    def allow_port(self, port):
        """For a loopback listener that the test opened by other means."""
        self._sockets.ports.add(port)

    def now(self):
        return self.clock.now()

    def advance(self, duration=0):
        self.stack.advance_to(self.now() + parse_duration(duration))

    def advance_to(self, time):
        self.stack.advance_to(millis(time))

    def outage(self, duration):
        self.stack.outage_until(self.now() + parse_duration(duration))

    def skip(self, duration):
        """Moves the clock and runs nothing."""
        self.clock.jump_to(self.now() + parse_duration(duration))

    def timers(self):
        return [timer for message in self.queue.messages() for timer in decode_timers(message.body)]

    def consume(self, *timers, app=None):
        """Hands timers to the consumer directly. Gives the places of those that it reported as failed."""
        bodies = [encode_timers(timer) if isinstance(timer, Timer) else timer for timer in timers]
        records = [{"messageId": str(place), "body": body} for place, body in enumerate(bodies)]
        answer = self.host.invoke(self.host.consumer, {"Records": records}, app)
        return sorted(int(failure["itemIdentifier"]) for failure in answer["batchItemFailures"])

    def items(self):
        """The whole table, as DynamoDB's JSON."""
        items, start = [], {}
        while start is not None:
            page = self.host.aws.call("dynamodb", "Scan", TableName=self.host.table_name, **start)
            items += page["Items"]
            start = {"ExclusiveStartKey": page["LastEvaluatedKey"]} if "LastEvaluatedKey" in page else None
        return items

    def objects(self):
        """The keys in the bucket."""
        return sorted(self.host.aws.objects)

    def item(self, delivery_id):
        return next(item for item in self.items() if item["pk"]["S"] == f"delivery#{delivery_id}")

    def once(self, matches, *, before=None, after=None, answer=None, lands=False, times=1):
        """Steps in at the next AWS call that matches: an operation's name, or a function of the call.

        `before` and `after` run around the call, and may raise Crash. `answer` is an error, as (status, code), given
        in place of the call's own, which is made all the same if it `lands`. Gives the calls that matched.
        """
        seen = []

        def intercept(call, proceed):
            if len(seen) >= times or not (matches(call) if callable(matches) else call.operation == matches):
                return proceed(call)
            seen.append(call)
            if before:
                before()
            reply = proceed(call) if lands or not answer else None
            if after:
                after()
            return error_reply(*answer) if answer else reply

        self.host.aws.interceptors.append(intercept)
        return seen

    def metric(self, name):
        return sum(sum(line[name]) for line in self.metrics if name in line)

    def logged(self, event):
        return [line for line in self.logs if line["message"] == event]

    def close(self):
        self.stack.close()
        for receiver in self._receivers:
            receiver.close()
        bugs = [line for line in self.logs if "traceback" in line and line["error"] != "InterruptedError"]
        assert [line for line in bugs if line["message"] != "corrupt_timer"] == []

    def _note(self, line):
        entry = json.loads(line)
        (self.metrics if "_aws" in entry else self.logs).append(entry)

    def _resolve(self, host, seconds):
        if host not in self.dns:
            raise OSError("no such host")
        found = self.dns[host]
        return [ip_address(address) for address in (found() if callable(found) else found)]

    def _gateway(self, request, context=()):
        url = request.url
        event = http_event(request.method, url.path, url.query.decode(), request.headers.multi_items(), request.read())
        event["requestContext"].update(context, accountId=ACCOUNT)
        reply = self.stack.request(event)
        content = base64.b64decode(reply["body"]) if reply["isBase64Encoded"] else reply["body"].encode()
        return httpx.Response(reply["statusCode"], headers=reply["headers"], content=content)


def crash():
    raise Crash


def writes_state(state):
    """Matches the call that saves a delivery in this state."""

    def matches(call):
        body = call.body.decode().replace(" ", "")
        is_in_state = f'"stage":{{"S":"{state}"}}' in body
        return call.operation in ("PutItem", "TransactWriteItems") and is_in_state

    return matches
