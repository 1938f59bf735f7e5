"""Recognises an embedding service that asks for fewer requests, whatever its client library."""

import contextlib
import re
from collections.abc import Iterator

_STATUSES = (429, 502, 503, 504, 529)
"""Not 500, with which some servers answer a text that is too long."""
_STATUS_ATTRIBUTES = ("status_code", "status", "http_status", "code")
_WORDING = re.compile(
    r"rate.?limit|too.?many.?requests|resource.?exhausted|throttl|overloaded|service.?unavailable"
    r"|(?:error|exception|status|code|http)\W{0,3}429\b",
    re.IGNORECASE,
)
_DEEPEST_CAUSE = 5


def is_throttled(error: BaseException) -> bool:
    """Whether *error* is about the service's load, and so says nothing about the texts."""
    statuses = [
        status
        for source in _sources(error)
        for name in _STATUS_ATTRIBUTES
        if isinstance(status := getattr(source, name, None), int) and 400 <= status < 600
    ]
    if statuses:
        return statuses[0] in _STATUSES
    return any(_WORDING.search(f"{type(each).__name__}: {each}") for each in _causes(error))


def retry_after(error: BaseException) -> float | None:
    """The seconds that the service asked us to wait, if it did."""
    for source in _sources(error):
        with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
            return max(0.0, float(source.headers["Retry-After"]))  # type: ignore[attr-defined]
    return None


def _sources(error: BaseException) -> Iterator[object]:
    """The objects on which clients keep a response's status and headers."""
    for each in _causes(error):
        yield each
        yield getattr(each, "response", None)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(_DEEPEST_CAUSE):
        if error is not None:
            yield error
            error = error.__cause__
