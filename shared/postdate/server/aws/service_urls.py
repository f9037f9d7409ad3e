"""Working out a service's URL once for each operation. botocore does it for each call, at a fifteenth of its CPU."""

from typing import Any


def cache_urls(client: Any) -> None:
    """Only for a client that calls one table or one queue, since the URL may depend on which. This is private API."""
    resolver = client._ruleset_resolver
    resolve = resolver.construct_endpoint
    by_operation: dict[str, Any] = {}

    def resolve_once(operation_model: Any, **call: Any) -> Any:
        if operation_model.name not in by_operation:
            by_operation[operation_model.name] = resolve(operation_model, **call)
        return by_operation[operation_model.name]

    resolver.construct_endpoint = resolve_once
