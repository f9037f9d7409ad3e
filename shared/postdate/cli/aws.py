"""What the command line reads from an AWS account: a deployed stack, and the Lambda concurrency quota."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, cast

from postdate.client import NotConfigured
from postdate.client.sigv4 import AwsSession

# The parameters in template.yaml that limit each queue's consumers, with their defaults.
DEFAULT_CONSUMERS = {"UrgentConcurrency": 20, "MaxConcurrency": 50, "BulkConcurrency": 150}


class Account:
    """Each call raises NotConfigured if AWS refuses it or cannot be reached."""

    def __init__(self, region: str | None, profile: str | None) -> None:
        self._region, self._profile = region, profile

    @property
    def region(self) -> str:
        return str(self._session.region_name)

    def url(self, stack: str) -> str:
        return self._outputs(stack)["ApiUrl"]

    def url_and_root_key(self, stack: str) -> tuple[str, str]:
        outputs = self._outputs(stack)
        with self._client("secretsmanager", f"use the stack {stack}") as secrets:
            return outputs["ApiUrl"], secrets.get_secret_value(SecretId=outputs["RootKeySecretArn"])["SecretString"]

    def signing_session(self) -> AwsSession:
        with self._explaining("sign with AWS credentials"):
            return cast(AwsSession, self._session)

    def _outputs(self, stack: str) -> dict[str, str]:
        described = self._describe(stack)
        outputs = {output["OutputKey"]: output["OutputValue"] for output in described.get("Outputs", [])}
        if not {"ApiUrl", "RootKeySecretArn"} <= outputs.keys():
            raise NotConfigured(
                f"The stack {stack} ({described['StackStatus']}) has no ApiUrl and RootKeySecretArn outputs;"
                " name a Postdate stack whose deploy has finished."
            )
        return outputs

    def consumers(self, stack: str) -> dict[str, int]:
        """The most for each queue, by parameter. A stack of an earlier release has only MaxConcurrency."""
        given = {each["ParameterKey"]: each["ParameterValue"] for each in self._describe(stack).get("Parameters", [])}
        if "MaxConcurrency" not in given:
            raise NotConfigured(f"The stack {stack} has no MaxConcurrency parameter.")
        return {name: int(given[name]) for name in DEFAULT_CONSUMERS if name in given}

    def unreserved_concurrency(self) -> int:
        """The account's quota in this region, less what other functions have reserved."""
        with self._client("lambda", "read the Lambda quota (lambda:GetAccountSettings)") as functions:
            return int(functions.get_account_settings()["AccountLimit"]["UnreservedConcurrentExecutions"])

    def _describe(self, stack: str) -> Any:
        with self._client("cloudformation", f"use the stack {stack}") as stacks:
            return stacks.describe_stacks(StackName=stack.strip())["Stacks"][0]

    @cached_property
    def _session(self) -> Any:
        import boto3

        return boto3.Session(region_name=self._region, profile_name=self._profile)

    @contextmanager
    def _client(self, service: str, purpose: str) -> Iterator[Any]:
        with self._explaining(purpose):
            if not self._session.region_name:
                raise NotConfigured(f"Cannot {purpose}: no AWS region is set; pass --region.")
            yield self._session.client(service)

    @contextmanager
    def _explaining(self, purpose: str) -> Iterator[None]:
        try:
            import boto3  # noqa: F401
            from botocore.exceptions import BotoCoreError, ClientError
        except ModuleNotFoundError:
            raise NotConfigured('Reaching AWS needs the `aws` extra. In a clone: pip install ".[aws]"') from None
        try:
            yield
        except ClientError as error:
            cause = error.response["Error"].get("Message") or error.response["Error"]["Code"]
            raise NotConfigured(f"Cannot {purpose} in {self.region}: {cause}") from None
        except BotoCoreError as error:
            raise NotConfigured(f"Cannot {purpose}: {error}") from None
