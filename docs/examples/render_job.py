"""Render a video: a job that outlasts any HTTP request, and is retried if its worker goes silent."""

from collections.abc import Callable
from datetime import timedelta
from queue import Queue

from postdate import Client, Conflict, InvalidSignature, Receipt, Webhook, verify

LONGEST_SILENCE = timedelta(minutes=2)


class BadScene(Exception):
    """No retry can render it."""


def request_render(postdate: Client, receiver_url: str, video: str, scenes: int):
    return postdate.send(
        receiver_url,
        {"video": video, "scenes": scenes},
        id=f"render:{video}",
        receipt_timeout=LONGEST_SILENCE,
        retry={"delays": ["1m", "10m"]},
    )


def receiver(jobs: Queue):
    """A WSGI application. `jobs` need not be durable: a job that is lost goes silent, and is sent again."""

    def application(environ, start_response):
        body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        try:
            jobs.put(verify(body, environ))
            start_response("202 Accepted", [])
        except InvalidSignature:
            start_response("401 Unauthorized", [])
        return []

    return application


def work(job: Webhook, render_scene: Callable[[str, int], None], rendered: set[tuple[str, int]]):
    """`rendered` stands for your storage, so that a second attempt goes on where the first stopped."""
    receipt, order = Receipt(job.receipt_url), job.json()
    try:
        for scene in range(order["scenes"]):
            receipt.heartbeat()
            if (order["video"], scene) in rendered:
                continue
            try:
                render_scene(order["video"], scene)  # Each must take less than LONGEST_SILENCE.
            except (BadScene, OSError) as error:
                receipt.failed(retry=not isinstance(error, BadScene))
                return
            rendered.add((order["video"], scene))
        receipt.done()
    except Conflict:
        return  # It was cancelled, or a newer attempt has taken over.
