import sqlite3
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import httpx
import pytest

from tests.examples.conftest import load

recipe = load("trial_reminder")


@pytest.fixture
def app(local_postdate, tmp_path):
    url = local_postdate.serve(recipe.receiver(tmp_path / "app.db"))
    with closing(recipe.connect(tmp_path / "app.db")) as db:
        recipe.start_trial(db, 42, local_postdate.now())
        yield SimpleNamespace(
            db=db,
            url=url,
            relay=lambda: recipe.relay(db, local_postdate.client, url),
            mailed=lambda: [user for (user,) in db.execute("SELECT user FROM mail")],
            outbox=lambda: db.execute("SELECT user, error IS NOT NULL FROM outbox").fetchall(),
        )


def test_one_reminder_on_day_eleven_however_often_it_is_relayed_or_sent(app, local_postdate):
    app.db.execute("CREATE TEMP TRIGGER crash BEFORE DELETE ON outbox BEGIN SELECT RAISE(ABORT, 'died'); END")
    with pytest.raises(sqlite3.IntegrityError):
        app.relay()
    app.db.execute("DROP TRIGGER crash")
    local_postdate.advance(timedelta(days=10, hours=23))
    app.relay()
    assert (app.mailed(), app.outbox()) == ([], [])
    local_postdate.advance(timedelta(hours=1))
    assert app.mailed() == [42]
    local_postdate.client.replay("trial-reminder:42")
    local_postdate.advance()
    assert [attempt.status for attempt in local_postdate.client.get("trial-reminder:42").attempts] == [204, 204]
    assert app.mailed() == [42]


def test_an_upgrade_cancels_it(app, local_postdate):
    app.relay()
    recipe.upgrade(app.db, 42)
    app.relay()
    local_postdate.advance("14d")
    assert local_postdate.client.get("trial-reminder:42").state == "cancelled"


def test_an_upgrade_that_was_relayed_too_late_still_sends_no_mail(app, local_postdate):
    app.relay()
    recipe.upgrade(app.db, 42)
    local_postdate.advance("12d")
    app.relay()
    assert local_postdate.client.get("trial-reminder:42").state == "delivered"
    assert (app.mailed(), app.outbox()) == ([], [])


def test_a_row_that_is_too_old_to_send_does_not_hold_up_the_next(app, local_postdate):
    recipe.start_trial(app.db, 43, local_postdate.advance("15d"))
    app.relay()
    local_postdate.advance("12d")
    assert (app.mailed(), app.outbox()) == ([43], [(42, True)])


def test_an_unsigned_request_sends_no_mail(app):
    assert httpx.post(app.url, json={"user": 42}, headers={"webhook-id": "a"}, trust_env=False).status_code == 401
    assert app.mailed() == []
