"""Signing requests as an IAM role. botocore is an extra, and slow to load, so it is imported only for this."""

import os
from threading import Lock
from typing import Any, Literal, Protocol, runtime_checkable

import httpx

from postdate.client.errors import NotConfigured
from postdate.client.settings import from_environment
from postdate.contract.aws_names import signing_scope_of

_SIGNED_HEADERS = ("Host", "Content-Type", "Idempotency-Key")


@runtime_checkable
class AwsSession(Protocol):
    """A `boto3.Session`."""

    @property
    def region_name(self) -> str | None: ...

    def get_credentials(self) -> Any: ...


class Signer:
    def __init__(self, url: str, aws: Literal[True] | AwsSession) -> None:
        """It looks for no credentials yet, as that may take a call to AWS."""
        if aws is not True and not isinstance(aws, AwsSession):
            raise NotConfigured("aws= takes True or a boto3.Session.")
        try:
            import botocore  # noqa: F401
        except ModuleNotFoundError:
            raise NotConfigured('aws=True needs the `aws` extra. In a clone: pip install ".[aws]"') from None
        self._given_session = None if aws is True else aws
        self._sessions: dict[int, tuple[Any, Lock]] = {}
        self._region = self._region_for(httpx.URL(url).host)

    def sign(self, request: httpx.Request) -> httpx.Request:
        """Adds the signature's headers. It blocks while credentials are fetched or refreshed.

        botocore signs the query as it is written, so that must be in AWS's encoding already.
        """
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        headers = {name: request.headers[name] for name in _SIGNED_HEADERS if name in request.headers}
        signed = AWSRequest(request.method, str(request.url), headers, request.content)
        SigV4Auth(self._credentials(), "execute-api", self._region).add_auth(signed)
        request.headers.update(dict(signed.headers))
        return request

    def _credentials(self) -> Any:
        """Frozen, so that a refresh cannot pair one key with another's secret."""
        from botocore.exceptions import BotoCoreError, ClientError

        session, lock = self._session()
        try:
            with lock:  # A session is not thread-safe, though its credentials are.
                credentials = session.get_credentials()
            if credentials is None:
                raise NotConfigured("No AWS credentials were found; run as a role, or set AWS_PROFILE.")
            return credentials.get_frozen_credentials()
        except (BotoCoreError, ClientError, OSError, RuntimeError, ValueError) as error:
            raise NotConfigured(f"Cannot get AWS credentials: {error}") from error

    def _session(self) -> tuple[Any, Lock]:
        """One for each process, because a forked child could inherit a lock while it is held."""
        from botocore.session import Session

        pid = os.getpid()
        return self._sessions.get(pid) or self._sessions.setdefault(pid, (self._given_session or Session(), Lock()))

    def _region_for(self, host: str) -> str:
        from botocore.exceptions import BotoCoreError

        if scope := signing_scope_of(host):
            return scope[1]
        in_variable = from_environment("AWS_REGION")  # botocore itself reads only AWS_DEFAULT_REGION.
        try:
            if self._given_session:
                region = self._given_session.region_name or in_variable
            else:
                region = in_variable or self._session()[0].get_config_variable("region")
        except BotoCoreError as error:
            raise NotConfigured(f"Cannot read the AWS configuration: {error}") from None
        if not region:
            raise NotConfigured(f"{host} does not show the stack's region, and none is configured; set AWS_REGION.")
        return str(region)
