"""Topic names, and the patterns that subscribe to them: a name, `prefix.*` or `*`."""

import re
from collections.abc import Collection

from postdate.contract.errors import quoted

MAX_TOPIC_CHARACTERS = 128
OWN_TOPIC_PREFIX = "postdate."
# No word is empty, so a name in a path has no "..", "." or "//" for a client or a gateway to tidy away.
TOPIC_REGEX = r"[A-Za-z0-9_:-]+(?:[./][A-Za-z0-9_:-]+)*"
PATTERN_REGEX = rf"(?:\*|{TOPIC_REGEX}(?:\.\*)?)"
_RULE = f"1 to {MAX_TOPIC_CHARACTERS} letters, digits, '_', ':' or '-', with single dots or slashes between words"


def check_topic(text: str) -> str:
    if "*" in text:
        raise ValueError(f"{quoted(text)} has a '*', which only a subscription may have; name one topic")
    if len(text) > MAX_TOPIC_CHARACTERS or not re.fullmatch(TOPIC_REGEX, text):
        raise ValueError(f"{quoted(text)} must be {_RULE}")
    return text


def is_own_topic(topic: str) -> bool:
    """Whether it is that of an event from Postdate, or a pattern for such topics. `*` does not match them."""
    return topic.startswith(OWN_TOPIC_PREFIX)


def check_callers_topic(text: str) -> str:
    if is_own_topic(check_topic(text)):
        raise ValueError(f"{quoted(text)} starts with {OWN_TOPIC_PREFIX!r}, which is for Postdate's own events")
    return text


def check_pattern(text: str) -> str:
    if len(text) > MAX_TOPIC_CHARACTERS or not re.fullmatch(PATTERN_REGEX, text):
        rule = "'*' alone, or a topic followed by '.*', as in invoice.*" if "*" in text else _RULE
        raise ValueError(f"{quoted(text)} must be {rule}")
    return text


def patterns_covering(topic: str) -> set[str]:
    """For `a.b.c` these are `*`, `a.*`, `a.b.*` and `a.b.c`. Given a pattern, it gives those at least as wide."""
    prefixes = (topic[: dot.end()] for dot in re.finditer(r"\.", topic))
    covering = {topic, *(f"{prefix}*" for prefix in prefixes)}
    return covering if is_own_topic(topic) else {"*", *covering}


def subscribes_to(topic: str, patterns: Collection[str]) -> bool:
    return not patterns_covering(topic).isdisjoint(patterns)


def widest(patterns: Collection[str]) -> set[str]:
    """Without the patterns that another of them covers. No topic matches two of those that are left."""
    return {pattern for pattern in patterns if (patterns_covering(pattern) - {pattern}).isdisjoint(patterns)}
