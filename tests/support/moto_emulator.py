"""moto, behind the same hook as local mode's emulator."""

from datetime import UTC, datetime
from unittest.mock import patch

from botocore.awsrequest import AWSRequest
from moto.core.botocore_stubber import BotocoreStubber

_stubber = BotocoreStubber()


def moto(service, target, body, now):
    headers = {"X-Amz-Target": target, "Content-Type": "application/x-amz-json-1.0"}
    # The address only tells moto which service is meant. The request is never sent.
    request = AWSRequest("POST", f"https://{service}.us-east-1.amazonaws.com/", headers, body).prepare()
    with patch("moto.core.utils.utcnow", lambda: datetime.fromtimestamp(now, UTC).replace(tzinfo=None)):
        status, headers, answer = _stubber.process_request(request)
    return status, headers, answer if isinstance(answer, bytes) else answer.encode()
