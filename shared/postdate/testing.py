"""A local Postdate for a test, with a clock that the test pushes forward. Needs the `local` extra."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from datetime import datetime
from http.client import responses
from socketserver import ThreadingMixIn
from threading import Thread
from typing import Self
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from postdate.client import Client, InvalidSignature, Webhook, verify
from postdate.client.options import Duration, Time
from postdate.local.server import LocalServer


class Inbox:
    """A receiver that verifies and keeps what it is sent."""

    def __init__(self, serve: Callable[[WSGIApplication], str], client: Client) -> None:
        self.received: list[Webhook] = []
        self.status = 200
        """What it answers. Set it to make attempts fail."""
        self._client = client
        self.url = serve(self._receive)

    def _receive(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        secret = self._client.signing_secret(self._client.get(environ["HTTP_WEBHOOK_ID"]).endpoint)
        try:
            self.received.append(verify(body, environ, secret))
            status = self.status
        except InvalidSignature:
            status = 401
        start_response(f"{status} {responses.get(status, 'Unnamed')}", [])
        return []


class LocalPostdate:
    """Runs the real handlers on a loopback port inside a `with` block, and keeps nothing."""

    def __enter__(self) -> Self:
        with ExitStack() as opened:
            # The receivers close last, so that no attempt in flight finds its port gone.
            self._receivers = opened.enter_context(ExitStack())
            server = LocalServer()
            self.url, self.api_key = server.url, server.api_key
            self.client = opened.enter_context(Client(self.url, self.api_key))
            opened.enter_context(server)
            self.signing_secret = self.client.signing_secret()
            self.inbox = Inbox(self.serve, self.client)
            self._opened = opened.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def now(self) -> datetime:
        return self.client.clock()

    def advance(self, by: Duration = 0, *, outage: bool = False) -> datetime:
        """Returns when all that fell due on the way has been sent and answered. With no argument, what is due now."""
        return self.client.advance_clock(by, outage=outage)

    def advance_to(self, time: Time, *, outage: bool = False) -> datetime:
        return self.client.advance_clock(to=time, outage=outage)

    def serve(self, app: WSGIApplication) -> str:
        """Serves a WSGI application on loopback until the end, and gives its URL."""
        server = make_server("127.0.0.1", 0, app, _ThreadedServer, _QuietHandler)
        self._receivers.callback(server.server_close)
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self._receivers.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"


class _ThreadedServer(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 512


class _QuietHandler(WSGIRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass
