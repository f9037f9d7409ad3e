"""AWS clients, and the one error that stands for their trouble."""

from collections.abc import Callable
from threading import Lock
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from postdate.adapters.collector import loading_for_good
from postdate.model.errors import Unavailable

# Short, so that every try fits in what is left of an invocation. Our own code builds the parameters.
CONFIG = Config(
    connect_timeout=1,
    read_timeout=3,
    retries={"mode": "standard", "total_max_attempts": 4},
    max_pool_connections=50,
    parameter_validation=False,
)


class AwsError(Unavailable):
    def __init__(self, operation: str, aws_code: str, response: dict[str, Any]) -> None:
        super().__init__(f"AWS could not complete {operation} ({aws_code}); send the same request again shortly.")
        self.aws_code = aws_code
        self.response = response


def default_client(service: str) -> Any:
    with loading_for_good():
        return boto3.client(service, config=CONFIG)


class Aws:
    def __init__(self, make_client: Callable[[str], Any]) -> None:
        self._make_client = make_client
        self._clients: dict[str, Any] = {}
        self._making = Lock()  # Clients are safe to share between threads, but not to make from them.

    def client(self, service: str) -> Any:
        with self._making:
            if service not in self._clients:
                self._clients[service] = self._make_client(service)
            return self._clients[service]

    def call(self, service: str, operation: str, **parameters: Any) -> dict[str, Any]:
        try:
            response: dict[str, Any] = getattr(self.client(service), operation)(**parameters)
        except ClientError as error:
            raise AwsError(operation, error.response["Error"].get("Code", "unknown"), error.response) from error
        except BotoCoreError as error:
            raise AwsError(operation, type(error).__name__, {}) from error
        return response
