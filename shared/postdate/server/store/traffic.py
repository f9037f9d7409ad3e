"""Which of the three queues a timer goes to. Each has consumers of its own. Everything here is pure."""

import re
from functools import lru_cache
from typing import Literal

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


def queue_for(traffic: Traffic, *, with_its_receiver: int, with_others: int, receiver_is_slow: bool) -> Traffic:
    """The counts are of timers for the same second: its receiver's, and its tenant's that are in no such burst."""
    is_in_the_way = with_its_receiver >= BURST or with_others >= CROWD or receiver_is_slow
    return "bulk" if traffic == "ordinary" and is_in_the_way else traffic


def receiver_at(url: str) -> str:
    """A host and a path, so that codes and a campaign to one host are told apart. Ids in the path do not count."""
    segments = url_parts(url)["place"].rstrip("/").split("/")[1:]
    return "/".join([host_of(url), *("*" if _AN_ID.fullmatch(segment) else segment for segment in segments)])


@lru_cache(maxsize=128)
def receiver_group(receiver: str) -> str:
    return digest(receiver)[:8]
