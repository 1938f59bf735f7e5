"""The memory that a person or a model means by an id, or by the start of one."""

from memtrove.engine.handle import Handle
from memtrove.errors import InvalidInput, NotFound
from memtrove.memories.succession import presented
from memtrove.model import checks
from memtrove.model.memory import Memory

_CANDIDATES_SHOWN = 5


def find(handle: Handle, given: str) -> Memory:
    try:
        record = handle.find(given, hidden=None)
    except NotFound:
        # The same id may be in each space, so a few more are read than are shown.
        where = handle.visible(id_prefix=given, hidden=None)
        found = handle.records(where, limit=_CANDIDATES_SHOWN + len(handle.spaces))
        ids = sorted({each.memory.id for each in found})
        if not ids:
            raise
        if len(ids) > 1:
            some = ", ".join(ids[:_CANDIDATES_SHOWN])
            raise InvalidInput(
                f"Several ids start with {checks.shown(given)}, among them {some}: give more of it."
            ) from None
        record = handle.find(ids[0], hidden=None)
    return presented(handle, record, handle.now())
