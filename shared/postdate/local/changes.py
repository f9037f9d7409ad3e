"""A change feed for the emulated table, like a DynamoDB stream."""

from collections.abc import Callable, Iterator
from typing import Any

from postdate.local.emulated_aws import AwsCall, AwsReply, EmulatedAws
from postdate.server.store.items import Item, key_of
from postdate.server.store.keys import Key

Changes = list[tuple[Key, Item | None]]
"""Each item that one write changed, in the JSON form of DynamoDB's API. The item is None if it was deleted."""


def follow_table(aws: EmulatedAws, table: str, listener: Callable[[Changes], None]) -> None:
    """Calls the listener after each successful write, before the writer gets its reply."""

    def written(call: AwsCall, reply: AwsReply) -> Iterator[tuple[Key, Item | None]]:
        request = call.parameters
        steps: list[dict[str, Any]] = request.get("TransactItems") or [{call.operation.removesuffix("Item"): request}]
        for step in steps:
            ((kind, write),) = step.items()
            if kind == "Delete" and len(steps) == 1:
                yield key_of(write["Key"]), None
            elif kind == "Put" and len(steps) == 1:
                yield key_of(write["Item"]), write["Item"]
            elif write.get("ReturnValues") == "ALL_NEW":
                yield key_of(write["Key"]), reply.document["Attributes"]
            else:  # Read the item back: a repeated transaction answers 200 without writing what it carries.
                key = write.get("Key") or {name: write["Item"][name] for name in ("pk", "sk")}
                yield key_of(key), aws.call("dynamodb", "GetItem", TableName=table, Key=key).get("Item")

    def observe(call: AwsCall, reply: AwsReply) -> None:
        if call.operation in ("PutItem", "UpdateItem", "DeleteItem", "TransactWriteItems"):
            listener(list(written(call, reply)))

    aws.observers.append(observe)
