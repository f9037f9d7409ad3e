"""The same cleanup with a chain of deliveries for each school, so that one school's trouble holds up no other."""

import json
import os
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from cleanup_receiver import main
from payment_store import BATCH_ROWS, clean_batch, schools_after


def fan_out_or_clean(db: str, event: dict) -> dict:
    return clean_school(db, event) if "school" in event else fan_out(db, event)


def fan_out(db: str, event: dict) -> dict:
    """The schedule's own run counts schools, a page of them in each batch."""
    schools = schools_after(db, int(event["cursor"] or 0))
    for school in schools:
        send({"run": event["run"], "window": event["window"], "school": school, "cursor": 0, **event["payload"]})
    return {"Postdate-Count": len(schools), "Postdate-Cursor": schools[-1] if len(schools) == BATCH_ROWS else None}


def clean_school(db: str, event: dict) -> dict:
    batch = clean_batch(db, event["run"], event["window"], event["cursor"], event["school"])
    if batch.next_cursor:
        send({**event, "cursor": batch.next_cursor})  # Before answering: if this fails, the batch comes again.
    return {}


def send(step: dict) -> None:
    """The id stands for the step, so sending it twice makes one delivery."""
    tag = f"cleanup:{step['run']}"
    delivery = {"id": f"{tag}:{step['school']}:{step['cursor']}", "tag": tag, "url": step["url"], "payload": step}
    headers = {"Authorization": f"Bearer {os.environ['POSTDATE_API_KEY']}", "Content-Type": "application/json"}
    request = Request(f"{os.environ['POSTDATE_URL'].rstrip('/')}/v1/deliveries", json.dumps(delivery).encode(), headers)
    try:
        urlopen(request, timeout=10).close()
    except HTTPError as refusal:
        if refusal.code != 409:  # It exists, and someone has cancelled it.
            raise


if __name__ == "__main__":
    main(fan_out_or_clean)
