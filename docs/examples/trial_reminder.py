"""Remind a user three days before their trial ends, unless they have upgraded."""

import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

from postdate import Client, Conflict, InvalidRequest, InvalidSignature, verify

TRIAL = timedelta(days=14)
NOTICE = timedelta(days=3)

SCHEMA = """
CREATE TABLE IF NOT EXISTS users (id INTEGER PRIMARY KEY, plan TEXT NOT NULL, trial_ends TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS outbox (number INTEGER PRIMARY KEY AUTOINCREMENT, action TEXT, user INTEGER, error TEXT);
CREATE TABLE IF NOT EXISTS mail (webhook_id TEXT PRIMARY KEY, user INTEGER, subject TEXT);
"""


def connect(path):
    db = sqlite3.connect(path)
    db.executescript(SCHEMA)
    return db


def start_trial(db, user: int, now: datetime):
    with db:  # One transaction: there is no trial without its reminder, and no reminder without its trial.
        db.execute("INSERT INTO users VALUES (?, 'trial', ?)", (user, (now + TRIAL).isoformat()))
        db.execute("INSERT INTO outbox (action, user) VALUES ('remind', ?)", (user,))


def upgrade(db, user: int):
    with db:
        db.execute("UPDATE users SET plan = 'paid' WHERE id = ?", (user,))
        db.execute("INSERT INTO outbox (action, user) VALUES ('cancel', ?)", (user,))


def relay(db, postdate: Client, receiver_url: str):
    """Run this after each commit, and every minute. It may die at any line, or run twice at once."""
    waiting = db.execute(
        "SELECT number, action, user, trial_ends FROM outbox JOIN users ON users.id = user"
        " WHERE error IS NULL ORDER BY number"
    ).fetchall()
    for number, action, user, trial_ends in waiting:
        reminder, ends = f"trial-reminder:{user}", datetime.fromisoformat(trial_ends)
        try:
            if action == "remind":
                # `at` and not `delay`, so that a late relay does not make a late reminder.
                postdate.send(receiver_url, {"user": user}, id=reminder, at=ends - NOTICE, expires_at=ends)
            else:
                postdate.cancel(reminder, block=True)  # Holds even if another relay's send is still on its way.
        except (Conflict, InvalidRequest) as error:
            if error.code not in ("id_cancelled", "already_delivered"):
                with db:  # No repeat can mend this row, and it must not hold up the rest.
                    db.execute("UPDATE outbox SET error = ? WHERE number = ?", (error.detail, number))
                continue
        with db:
            db.execute("DELETE FROM outbox WHERE number = ?", (number,))


def receiver(path):
    """A WSGI application. It verifies with POSTDATE_SIGNING_SECRET, and queues the e-mail in `mail`."""

    def application(environ, start_response):
        body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        try:
            webhook = verify(body, environ)
        except InvalidSignature:
            start_response("401 Unauthorized", [])
            return []
        with closing(connect(path)) as db, db:
            # The plan is checked now, since a cancel can come too late. The primary key turns a repeat into nothing.
            db.execute(
                "INSERT OR IGNORE INTO mail SELECT ?, id, 'Your trial ends soon' FROM users"
                " WHERE id = ? AND plan = 'trial'",
                (webhook.id, webhook.json()["user"]),
            )
        start_response("204 No Content", [])  # Only after the commit.
        return []

    return application
