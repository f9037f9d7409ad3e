"""All that Postdate knows of ministack's insides. Its version is pinned for this file's sake."""

import logging
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from ministack.services import dynamodb, secretsmanager, sqs

_SERVICES = {"dynamodb": dynamodb, "sqs": sqs, "secretsmanager": secretsmanager}


def _import_quietly(module: str) -> None:
    """It configures root logging as it is imported, unless that has a handler already."""
    placeholder = logging.NullHandler()
    logging.root.addHandler(placeholder)
    import_module(module)
    logging.root.removeHandler(placeholder)


_import_quietly("ministack.app")  # The services import it on first use.


def ministack(service: str, target: str, body: bytes, now: float) -> tuple[int, dict[str, str], bytes]:
    """Answers one request as of `now`. Its state is the process's, so calls must come one at a time."""
    sqs.time = SimpleNamespace(time=lambda: now)
    headers = {"x-amz-target": target, "content-type": "application/x-amz-json-1.0"}
    request = _SERVICES[service].handle_request("POST", "/", headers, body, {})
    try:
        request.send(None)
    except StopIteration as finished:
        answer: Any = finished.value
        return answer[0], answer[1], answer[2]
    raise RuntimeError("ministack waited, which it does only for a long poll")
