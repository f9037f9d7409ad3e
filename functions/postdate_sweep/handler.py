"""Entry point for the EventBridge schedule."""

from typing import Any

from postdate.app import Invocation, current_app
from postdate.engine.sweep import sweep
from postdate.model.wire import present


def handler(event: dict[str, Any], context: Invocation) -> dict[str, Any]:
    app = current_app()
    try:
        return present.sweep(sweep(app, app.deadline_of(context))).model_dump(mode="json")
    finally:
        app.telemetry.flush()
