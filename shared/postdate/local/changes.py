"""A feed of what is written to the table."""

from collections.abc import Callable, Iterator
from typing import Any

from postdate.adapters.table.access import Item
from postdate.local.cloud import Call, Cloud, Reply

Key = tuple[str, str]
Changes = list[tuple[Key, Item | None]]
"""The items of one write, in the JSON form of DynamoDB's API. None for one that was deleted."""


def key_of(item: Item) -> Key:
    return item["pk"]["S"], item["sk"]["S"]


def follow_table(cloud: Cloud, table: str, listener: Callable[[Changes], None]) -> None:
    def written(call: Call, reply: Reply) -> Iterator[tuple[Key, Item | None]]:
        request = call.parameters
        steps: list[dict[str, Any]] = request.get("TransactItems") or [{call.operation.removesuffix("Item"): request}]
        for step in steps:
            ((kind, write),) = step.items()
            if kind == "Delete":
                yield key_of(write["Key"]), None
            elif kind == "Put" and len(steps) == 1:
                yield key_of(write["Item"]), write["Item"]
            elif write.get("ReturnValues") == "ALL_NEW":
                yield key_of(write["Key"]), reply.document["Attributes"]
            else:  # Read back, because a transaction that is repeated answers 200 and writes nothing.
                key = write.get("Key") or {name: write["Item"][name] for name in ("pk", "sk")}
                yield key_of(key), cloud.call("dynamodb", "GetItem", TableName=table, Key=key).get("Item")

    def observe(call: Call, reply: Reply) -> None:
        if call.operation in ("PutItem", "UpdateItem", "DeleteItem", "TransactWriteItems"):
            listener(list(written(call, reply)))

    cloud.observers.append(observe)
