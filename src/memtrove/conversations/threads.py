"""Which threads a project holds."""

from datetime import datetime

import attrs

from memtrove.engine.handle import Handle
from memtrove.model import times
from memtrove.model.batches import batched
from memtrove.model.memory import happened
from memtrove.model.values import Value

_BATCH = 500


@attrs.frozen(kw_only=True)
class Thread(Value):
    """One entry of `threads`."""

    name: str
    memories: int
    """How many are live."""
    last_activity: datetime
    """When the latest of them happened."""


def threads(handle: Handle) -> list[Thread]:
    """Storage knows a thread by a hash, so its name is read from its newest member."""
    totals = handle.storage.thread_totals(handle.own(live_at=times.micros(handle.now())))
    totals.sort(key=lambda total: (total.happened, total.number), reverse=True)
    found: dict[str, Thread] = {}
    for batch in batched(totals, _BATCH):
        newest = handle.records(handle.own(numbers=[each.number for each in batch], hidden=None))
        memories = {record.number: record.memory for record in newest}
        for total in batch:
            memory = memories.get(total.number)
            if memory is None or (name := memory.thread) is None:  # it was purged a moment ago
                continue
            # Of two that are equal, the first is kept, which may be a calendar day.
            last = max(happened(memory), times.from_micros(total.happened))
            empty = Thread(name=name, memories=0, last_activity=last)
            known = found.get(name, empty)  # a thread's private members are counted apart
            found[name] = attrs.evolve(known, memories=known.memories + total.matches)
    return list(found.values())
