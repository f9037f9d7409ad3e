"""The payments database, and one batch of its cleanup. Run this file to make sample rows."""

import sqlite3
import sys
from contextlib import closing
from datetime import datetime
from typing import NamedTuple

BATCH_ROWS = 100
ALL_SCHOOLS = 0

SCHEMA = """
CREATE TABLE payments (
    id INTEGER PRIMARY KEY, school INTEGER NOT NULL CHECK (school > 0), expires_at INTEGER NOT NULL,
    reconciled INTEGER NOT NULL, legal_hold INTEGER NOT NULL
);
CREATE TABLE batches (
    run TEXT NOT NULL, school INTEGER NOT NULL, cursor INTEGER NOT NULL,
    deleted INTEGER NOT NULL, next_cursor INTEGER, remaining INTEGER NOT NULL,
    PRIMARY KEY (run, school, cursor)
);
"""
OVERDUE = "expires_at <= :cutoff AND NOT legal_hold AND :school IN (0, school)"
ELIGIBLE = f"{OVERDUE} AND reconciled AND id > :cursor"


class Batch(NamedTuple):
    deleted: int
    next_cursor: int | None
    remaining: int
    """Expired payments still kept, those on legal hold aside. It grows if reconciliation falls behind."""


def clean_batch(path: str, run: str, window: str, cursor: int, school: int = ALL_SCHOOLS) -> Batch:
    """Deletes up to 100 payments after the cursor. Asked for the same batch again, it repeats its first answer."""
    # The window is the cutoff, not the clock, so a late or backfilled run deletes what it would have on the night.
    terms = {"run": run, "school": school, "cursor": cursor, "cutoff": datetime.fromisoformat(window).timestamp()}
    with closing(sqlite3.connect(path, timeout=10)) as db, db:
        db.execute("BEGIN IMMEDIATE")  # A second worker with this cursor waits here, and then finds the record.
        same_batch = "run = :run AND school = :school AND cursor = :cursor"
        if done := db.execute(
            f"SELECT deleted, next_cursor, remaining FROM batches WHERE {same_batch}", terms
        ).fetchone():
            return Batch(*done)

        chosen = f"SELECT id FROM payments WHERE {ELIGIBLE} ORDER BY id LIMIT {BATCH_ROWS}"
        ids = [row[0] for row in db.execute(f"DELETE FROM payments WHERE id IN ({chosen}) RETURNING id", terms)]
        has_more = db.execute(f"SELECT 1 FROM payments WHERE {ELIGIBLE} LIMIT 1", terms).fetchone()
        (remaining,) = db.execute(f"SELECT count(*) FROM payments WHERE {OVERDUE}", terms).fetchone()
        batch = Batch(len(ids), max(ids) if has_more else None, remaining)
        db.execute("INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?)", (run, school, cursor, *batch))
        return batch


def schools_after(path: str, cursor: int) -> list[int]:
    with closing(sqlite3.connect(path, timeout=10)) as db:
        query = "SELECT DISTINCT school FROM payments WHERE school > ? ORDER BY school LIMIT ?"
        return [school for (school,) in db.execute(query, (cursor, BATCH_ROWS))]


def make_sample(path: str, eligible: int = 8400) -> None:
    """In three schools. Among every 20 eligible payments are one unexpired, one unreconciled and one on hold."""
    past, future = 1_600_000_000, 4_000_000_000
    rows = []
    for number in range(eligible):
        school = 1 + number % 3
        rows.append((school, past, True, False))
        if number % 20 == 0:
            rows += [(school, future, True, False), (school, past, False, False), (school, past, True, True)]
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(SCHEMA)  # Fails on a database that has payments already.
        db.executemany("INSERT INTO payments VALUES (NULL, ?, ?, ?, ?)", rows)


if __name__ == "__main__":
    make_sample(sys.argv[1] if len(sys.argv) > 1 else "payments.db")
