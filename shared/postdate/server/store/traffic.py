"""Which of the three queues a timer goes to. Each has consumers of its own. Everything here is pure."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from postdate.contract.enums import Priority
from postdate.contract.masking import host_of, url_parts
from postdate.contract.names import digest

Traffic = Literal["urgent", "ordinary", "bulk"]

BURST = 30
"""This many timers for one receiver in one second are a burst. One API worker cannot make as many one by one."""
CROWD = 100
"""So are this many of one tenant's for one second, whoever they are for, such as the copies of an event."""

_AN_ID = re.compile(r"\d+|(?:\D*\d){3}.*|[^-_]{20,}")


def traffic_for(priority: Priority | None, *, is_retry: bool = False) -> Traffic:
    if priority == "high":
        return "urgent"
    return "bulk" if priority == "low" or is_retry else "ordinary"


class Company(NamedTuple):
    """What a worker has sent for the same second as an ordinary timer, that one included."""

    for_its_receiver: int
    for_its_tenant: int
    """Other than those in a receiver's burst."""
    calls_for_its_tenant: int
    """Those that brought a further receiver. What is created singly is spread over workers, and each sees a part."""


def is_in_the_way(company: Company, *, receiver_is_slow: bool) -> bool:
    """Whether an ordinary timer goes to bulk."""
    is_in_a_crowd = company.for_its_tenant >= CROWD or company.calls_for_its_tenant >= BURST
    return company.for_its_receiver >= BURST or is_in_a_crowd or receiver_is_slow


def receiver_at(url: str) -> str:
    """A host and a path, so that codes and a campaign to one host are told apart. Ids in the path do not count."""
    segments = url_parts(url)["place"].rstrip("/").split("/")[1:]
    return "/".join([host_of(url), *("*" if _AN_ID.fullmatch(segment) else segment for segment in segments)])


@lru_cache(maxsize=128)
def receiver_group(receiver: str) -> str:
    return digest(receiver)[:8]
