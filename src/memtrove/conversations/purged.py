"""Asking whether a message was purged, for callers who keep a record of their own."""

from memtrove.engine.handle import Handle
from memtrove.memories import traces
from memtrove.model import checks, times
from memtrove.screening import secrets


def was_purged(handle: Handle, content: str, thread: str, at: times.When | None) -> bool:
    content = checks.text(content, "content", handle.limits.content)
    left = traces.of_thread(handle, checks.text(thread, "thread", handle.limits.name_length))
    said = times.micros(times.moment(at, "at")) if at else None
    if (wiped := traces.of_wipe(handle).data.get("at")) and (said is None or said < wiped):
        return True
    text = secrets.masked(content) if left else ""
    return any(traces.fingerprint(trace.salt, text) == trace.text for trace in left)
