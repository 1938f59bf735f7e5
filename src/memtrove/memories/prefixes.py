"""The memory that a person or a model means by an id, or by the start of one."""

import contextlib
from collections.abc import Sequence

from memtrove.engine.handle import Handle
from memtrove.errors import InvalidInput, NotFound
from memtrove.model import checks
from memtrove.model.memory import Memory

_CANDIDATES_SHOWN = 5


def meant(handles: Sequence[Handle], given: str) -> Memory | None:
    """The memory with this id, or else the only one whose id starts so. It may be hidden.

    Raises:
        InvalidInput: Several ids that *handles* can see start so.
    """
    for handle in handles:
        with contextlib.suppress(NotFound):
            return handle.find(given, hidden=None).memory
    ids = {
        record.memory.id
        for handle in handles
        for record in handle.records(
            handle.visible(id_prefix=given, hidden=None), limit=_CANDIDATES_SHOWN
        )
    }
    if len(ids) > 1:
        some = ", ".join(sorted(ids)[:_CANDIDATES_SHOWN])
        raise InvalidInput(
            f"Several ids start with {checks.shown(given)}, among them {some}: give more of it."
        )
    return meant(handles, ids.pop()) if ids else None
