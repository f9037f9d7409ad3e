"""Workers share an endpoint's OAuth token through the table."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from threading import Semaphore

import pytest

from postdate.server.aws.workers import Workers
from postdate.server.sending.transports.oauth_tokens import FETCH_LEASE_MS
from postdate.server.store.timers import encode_timers
from tests.endpoints.test_oauth import CRM, TokenServer, deliver, token_of
from tests.support.invocations import Countdown
from tests.support.rig import Crash, crash
from tests.support.shortcuts import put_endpoint

DOWN = (500, "InternalServerError")


class RevokingServer(TokenServer):
    """Each token that it issues revokes the one before."""

    def issue(self, request):
        self.valid.clear()
        return super().issue(request)


@pytest.fixture
def rig(quick_rig):
    return quick_rig


@pytest.fixture
def server(rig):
    return RevokingServer(rig)


@pytest.fixture
def receiver(rig, server):
    return put_endpoint(rig, "crm", server.protect, auth=server.auth)


@pytest.fixture
def paused(rig, monkeypatch):
    """The seconds of each pause. A pause takes no real time, and moves only the monotonic clock."""
    pauses, monotonic = [], rig.clock.monotonic
    monkeypatch.setattr(rig.clock, "pause", pauses.append)
    monkeypatch.setattr(rig.clock, "monotonic", lambda: monotonic() + sum(pauses))
    return pauses


def new_worker(rig):
    """With threads and locks of its own."""
    return rig.host.new_app(rig.host.consumer, replace(rig.host.platform, workers=Workers()))


def next_timer(rig, **fields):
    delivery_id = rig.create(endpoint="crm", **fields)
    (timer,) = (timer for timer in rig.timers() if timer.id == delivery_id)
    rig.queue.drop()
    return timer


def send_with(rig, worker, **fields):
    timer = next_timer(rig, **fields)
    rig.consume(timer, app=worker)
    return timer.id


def retry_with(rig, worker, delivery_id):
    (timer,) = (timer for timer in rig.timers() if timer.id == delivery_id)
    rig.queue.drop()
    rig.clock.jump_to(timer.due)
    rig.consume(timer, app=worker)


def is_about_the_token(call):
    return b'"oauth"' in call.body


def stores_a_token(call):
    return is_about_the_token(call) and b"aes_gcm" in call.body


def token_items(rig):
    return [item for item in rig.items() if item["pk"]["S"] == "oauth"]


def test_one_token_serves_every_worker_for_its_lifetime_and_is_stored_encrypted(rig, server, receiver):
    workers = [new_worker(rig) for _ in range(3)]
    for lifetimes in (1, 2):
        assert [rig.outcomes(send_with(rig, worker)) for worker in workers * 2] == [["accepted"]] * 6
        assert len(server.issued) == lifetimes
        rig.skip("1h")
    assert len(token_items(rig)) == 1
    assert "access-token" not in json.dumps([rig.items(), rig.logs])


def test_of_many_cold_workers_one_fetches_while_the_others_wait(rig, server, receiver, monkeypatch):
    timers, looks = [next_timer(rig) for _ in range(5)], Semaphore(0)
    monkeypatch.setattr(rig.clock, "monotonic", lambda: 0)  # However slow the machine, nobody tires of waiting.
    rig.once(lambda call: call.operation == "GetItem" and is_about_the_token(call), after=looks.release, times=999)
    server.listener.answers(lambda r: all(looks.acquire(timeout=60) for _ in range(15)) and server.issue(r))
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda timer: rig.consume(timer, app=new_worker(rig)), timers))
    assert ([rig.outcomes(timer.id) for timer in timers], len(server.requests)) == ([["accepted"]] * 5, 1)


def test_a_fetcher_that_dies_holds_the_others_up_briefly(rig, server, receiver, paused):
    rig.once(stores_a_token, before=crash)
    with pytest.raises(Crash):
        send_with(rig, new_worker(rig))
    assert rig.outcomes(send_with(rig, new_worker(rig))) == ["accepted"]
    assert 0 < sum(paused) <= FETCH_LEASE_MS / 1000 + 0.2
    assert len(server.issued) == 2


def test_a_waiter_with_a_short_timeout_leaves_a_slow_fetch_alone(rig, server, receiver, paused):
    fetched = rig.once(stores_a_token, before=crash)
    with pytest.raises(Crash):
        send_with(rig, new_worker(rig), timeout=4)

    def lands():
        rig.host.aws.call("dynamodb", "PutItem", **fetched[0].parameters)

    rig.once(lambda call: call.caller and is_about_the_token(call) and sum(paused) > 2.5, before=lands)
    assert (rig.outcomes(send_with(rig, new_worker(rig), timeout=4)), len(server.issued)) == (["accepted"], 1)


@pytest.mark.parametrize("damaged", ['"fetched_at":', '"aes_gcm":"'])
def test_a_damaged_token_is_replaced(rig, server, receiver, paused, damaged):
    send_with(rig, new_worker(rig))
    (item,) = token_items(rig)
    item["doc"]["S"] = item["doc"]["S"].replace(damaged, damaged + "AAAA")
    rig.host.aws.call("dynamodb", "PutItem", TableName=rig.host.table_name, Item=item)
    assert [rig.outcomes(send_with(rig, new_worker(rig))) for _ in range(2)] == [["accepted"]] * 2
    assert (len(server.issued), paused) == (2, [])


def test_the_item_of_a_fetch_that_failed_ages_out_too(rig, server, receiver):
    server.listener.answers(503)
    send_with(rig, new_worker(rig))
    assert [int(item["expiry"]["N"]) - rig.now() // 1000 for item in token_items(rig)] == [86_400]


def test_nobody_waits_for_a_lease_that_has_lapsed_or_for_a_fetch_that_has_failed(rig, server, receiver, paused):
    rig.once(stores_a_token, before=crash)
    with pytest.raises(Crash):
        send_with(rig, new_worker(rig))
    rig.skip(FETCH_LEASE_MS / 1000)
    server.listener.answers(503, server.issue)
    assert [rig.outcomes(send_with(rig, new_worker(rig))) for _ in range(2)] == [["transient"], ["accepted"]]
    assert paused == []


def test_a_slow_fetcher_uses_the_later_token_of_the_worker_that_took_over(rig, server, receiver):
    def overtaken():
        rig.skip(FETCH_LEASE_MS / 1000)
        send_with(rig, new_worker(rig))

    rig.once(stores_a_token, before=overtaken)
    slow = send_with(rig, new_worker(rig))
    rig.advance(5)
    assert rig.outcomes(slow) == ["accepted"]
    assert {token_of(request) for request in receiver.requests} == {"access-token-2"}


def test_a_refused_token_is_replaced_once_for_every_worker(rig, server, receiver):
    first, second, third = (new_worker(rig) for _ in range(3))
    for worker in (first, second, third):
        send_with(rig, worker)
    server.valid.clear()
    refused = send_with(rig, first)
    retry_with(rig, second, refused)
    assert (rig.outcomes(refused), rig.outcomes(send_with(rig, third))) == (["transient", "accepted"], ["accepted"])
    assert len(server.issued) == 2


def test_a_quick_retry_does_not_use_another_workers_copy_of_the_refused_token(rig, server, receiver):
    first, second = new_worker(rig), new_worker(rig)
    send_with(rig, first)
    server.valid.clear()
    rig.skip(0.1)
    refused = send_with(rig, second)
    rig.ok("PATCH", f"/v1/deliveries/{refused}", {"delay": 0})
    rig.consume(min(rig.timers(), key=lambda timer: timer.due), app=first)
    assert rig.outcomes(refused) == ["transient", "accepted"]


def test_a_401_to_a_token_that_was_already_replaced_leaves_the_new_one_alone(rig, server, receiver):
    behind, ahead = new_worker(rig), new_worker(rig)
    send_with(rig, behind)
    server.valid.clear()
    assert [rig.outcomes(send_with(rig, ahead)) for _ in range(2)] == [["transient"], ["accepted"]]
    late = send_with(rig, behind)
    retry_with(rig, behind, late)
    assert (rig.outcomes(late), len(server.issued)) == (["transient", "accepted"], 2)


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_retry_whose_token_is_replaced_on_its_way_is_retried_again(rig, server, receiver, paused, is_stored):
    def replaced_meanwhile(request):
        send_with(rig, new_worker(rig))
        if not is_stored:
            rig.once(stores_a_token, before=crash)
        with suppress(Crash):
            send_with(rig, new_worker(rig))
        return 401

    worker = new_worker(rig)
    receiver.answers(401, replaced_meanwhile, 401, server.protect)
    delivery_id = send_with(rig, worker)
    for _ in range(2):
        retry_with(rig, worker, delivery_id)
    assert rig.outcomes(delivery_id) == ["transient", "transient", "accepted"]


def test_a_worker_uses_its_own_copy_while_the_table_does_not_answer(rig, server, receiver, paused):
    deliver(rig)
    rig.skip("1m")
    failed = rig.once(is_about_the_token, answer=DOWN, times=999)
    assert (rig.outcomes(deliver(rig)), len(failed), len(server.issued), paused) == (["accepted"], 1, 1, [])


def test_a_cold_worker_waits_out_a_brief_failure_of_the_table(rig, server, receiver, paused):
    deliver(rig)
    rig.once(is_about_the_token, answer=DOWN, times=3)
    assert (rig.outcomes(send_with(rig, new_worker(rig))), len(server.issued)) == (["accepted"], 1)


def test_a_token_that_was_fetched_without_the_table_is_shared_later(rig, server, receiver, paused):
    is_down, worker = True, new_worker(rig)
    rig.once(lambda call: is_down and is_about_the_token(call), answer=DOWN, times=999)
    assert rig.outcomes(send_with(rig, worker)) == ["accepted"]
    is_down = False
    rig.skip("2m")  # Until then, this worker takes the receiver for a slow one.
    assert [rig.outcomes(send_with(rig, one)) for one in (worker, new_worker(rig))] == [["accepted"]] * 2
    assert len(server.issued) == 1


def test_a_refusal_that_could_not_be_stored_does_not_end_the_delivery(rig, server, receiver):
    deliver(rig)
    server.valid.clear()
    rig.skip(1)
    rig.once(lambda call: call.operation == "PutItem" and is_about_the_token(call), answer=DOWN)
    delivery_id = send_with(rig, new_worker(rig))
    for _ in range(2):
        retry_with(rig, new_worker(rig), delivery_id)
    assert rig.outcomes(delivery_id) == ["transient", "transient", "accepted"]


def test_a_table_that_outlasts_the_timeout_ends_the_attempt_with_nothing_sent(rig, server, receiver, paused):
    failed = rig.once(is_about_the_token, before=lambda: paused.append(3), answer=DOWN, times=999)
    (attempt,) = rig.read(deliver(rig, timeout=2))["attempts"]
    assert (attempt["outcome"], "timed out" in attempt["error"]) == ("transient", True)
    assert (server.requests, receiver.requests, len(failed) <= 2) == ([], [], True)


def test_sharing_a_token_leaves_time_to_record_the_outcome(rig, server, receiver):
    invocation, timer = Countdown(60), next_timer(rig)
    server.listener.answers(lambda request: invocation.spend(49) or server.issue(request))
    rig.once(stores_a_token, before=lambda: invocation.spend(8))
    rig.host.invoke(
        rig.host.consumer, {"Records": [{"messageId": "1", "body": encode_timers(timer)}]}, context=invocation
    )
    assert rig.outcomes(timer.id) == ["accepted"]


def test_the_token_of_a_deleted_endpoint_ages_out(rig, server, receiver):
    deliver(rig)
    rig.ok("DELETE", CRM)
    rig.outage("25h")
    assert token_items(rig) == []
