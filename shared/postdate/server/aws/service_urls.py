"""Working out a service's URL once for each operation.

botocore does it again for every call, and has no setting for that. So this file replaces a private attribute's method.
"""

from typing import Any


def cache_urls(client: Any) -> None:
    """Use it only on a client that calls a single table or queue, because another one could have another URL."""
    resolver = client._ruleset_resolver
    resolve = resolver.construct_endpoint
    by_operation: dict[str, Any] = {}

    def resolve_once(operation_model: Any, **call: Any) -> Any:
        if operation_model.name not in by_operation:
            by_operation[operation_model.name] = resolve(operation_model, **call)
        return by_operation[operation_model.name]

    resolver.construct_endpoint = resolve_once
