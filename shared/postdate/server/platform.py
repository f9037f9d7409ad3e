"""What differs between Lambda, local mode and the simulation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random, SystemRandom
from typing import TYPE_CHECKING, Any

from postdate.server.addresses import Resolver
from postdate.server.aws.cache import Cache
from postdate.server.aws.clients import default_client
from postdate.server.aws.clock import Clock
from postdate.server.aws.telemetry import Sink, to_stdout
from postdate.server.aws.workers import Workers

if TYPE_CHECKING:
    from ssl import SSLContext

    from httpcore import NetworkBackend


@dataclass(frozen=True, kw_only=True)
class Platform:
    """What the service needs from the machine. The defaults are for AWS; local mode and tests bring their own."""

    clock: Clock = field(default_factory=Clock)
    random: Random = field(default_factory=SystemRandom)
    workers: Workers = field(default_factory=Workers)
    make_client: Callable[[str], Any] = default_client
    make_cache: Callable[[Clock, Workers], Cache] = Cache
    sink: Sink = to_stdout
    resolve: Resolver | None = None
    sockets: "NetworkBackend | None" = None
    tls: "SSLContext | None" = None
    aws_endpoint: str | None = None
    """Where `arn` destinations are sent, in place of AWS."""
    tenants_reach_loopback: bool = False
    """In local mode every receiver is there. It counts only if the stack's own allowed networks include it."""
