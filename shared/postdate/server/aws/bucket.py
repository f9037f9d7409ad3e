"""Calls to the bucket. Its client is made on first use, so a stack with no large bodies never pays for one."""

from contextlib import closing

from botocore.exceptions import BotoCoreError

from postdate.server.aws.clients import Aws, AwsError
from postdate.server.service import service


@service
class Bucket:
    name: str
    aws: Aws

    def put(self, key: str, content: bytes) -> None:
        self.aws.call("s3", "put_object", Bucket=self.name, Key=key, Body=content)

    def get(self, key: str) -> bytes | None:
        """None if there is no such object."""
        try:
            with closing(self.aws.call("s3", "get_object", Bucket=self.name, Key=key)["Body"]) as stream:
                content: bytes = stream.read()
        except BotoCoreError as error:  # The connection broke after the answer had begun.
            raise AwsError("get_object", type(error).__name__, {}) from error
        except AwsError as error:
            if error.aws_code == "NoSuchKey":
                return None
            raise
        return content

    def delete(self, key: str) -> None:
        self.aws.call("s3", "delete_object", Bucket=self.name, Key=key)

    def page(self, prefix: str, after: str | None, limit: int) -> tuple[list[str], bool]:
        """Keys in ascending order, and whether more follow."""
        answer = self.aws.call(
            "s3", "list_objects_v2", Bucket=self.name, Prefix=prefix, StartAfter=after or prefix, MaxKeys=limit
        )
        return [entry["Key"] for entry in answer.get("Contents", ())], answer["IsTruncated"]
