"""Importing other tools' files."""

import collections
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from memtrove.engine.upkeep import Progress
from memtrove.errors import InvalidInput
from memtrove.memories.drafts import NewMemory
from memtrove.model import checks
from memtrove.model.batches import batched
from memtrove.model.results import Disposition
from memtrove.projects.users import project_of
from memtrove.store import MemoryStore, handle_of
from memtrove.transfer import readers
from memtrove.transfer.readers import Found, Problem
from memtrove.transfer.readers.records import DERIVED_KEY, keep
from memtrove.transfer.repeats import recognise
from memtrove.transfer.reports import Tally

_BATCH = 500


def read_into(
    store: MemoryStore, path: Path, format: str, replace: bool, progress: Progress | None
) -> Tally:
    """Reads twice: where the first record goes depends on whether the last has another user."""
    read = functools.partial(
        readers.read, path, format=format, limits=store.limits, types=store.types
    )
    counts = collections.Counter(each.user for each in read() if isinstance(each, Found))
    tally, done = Tally(), 0
    for batch in batched(read(), _BATCH):
        by_user = collections.defaultdict(list)
        for each in batch:
            if isinstance(each, Problem):
                tally.problems.append(each)
            else:
                by_user[each.user].append(each)
        for user, found in by_user.items():
            project = project_of(user, store.project) if user and len(counts) > 1 else store.project
            if user:
                tally.users[user] = project
            _add(store.view(project=project, also_reads=()), found, replace, tally)
            done += len(found)
        if progress:
            progress(done, max(done, counts.total()))
    return tally


def _add(store: MemoryStore, batch: Sequence[Found], replace: bool, tally: Tally) -> None:
    before = len(tally.problems)
    fresh = list(_fresh(store, batch, replace, tally))
    for (found, _), outcome in zip(fresh, store.add_many(new for _, new in fresh), strict=True):
        if outcome.data:
            tally.added += outcome.data.disposition == Disposition.CREATED
            tally.replaced += outcome.data.disposition == Disposition.UPDATED
            tally.already_there += outcome.data.disposition == Disposition.MATCHED
        elif isinstance(outcome.error, InvalidInput):
            tally.problems.append(Problem(found.source, found.line, str(outcome.error)))
        elif outcome.error:  # the store's fault, which every other record would meet too
            raise outcome.error
    if len(tally.problems) - before < len(batch):
        tally.projects.add(store.project)


def _fresh(
    store: MemoryStore, batch: Sequence[Found], replace: bool, tally: Tally
) -> Iterator[tuple[Found, NewMemory]]:
    """The records to add. The others are counted or reported."""
    items = [_as_new(found) for found in batch]
    keys = set()  # a reader gives one key to identical records only
    for found, new, known in zip(batch, items, recognise(handle_of(store), items), strict=True):
        changed = known and known.differs and not str(new.key).startswith(DERIVED_KEY)
        if known and changed and not replace:
            message = (
                f"The key {checks.shown(new.key)} belongs to memory {known.id}, which differs and "
                "was kept: to replace it, import with replace=True (--replace)."
            )
            tally.problems.append(Problem(found.source, found.line, message))
        elif (known and not changed) or (new.key and new.key in keys):
            tally.already_there += 1
        else:
            keys.add(new.key)
            yield found, new


def _as_new(found: Found) -> NewMemory:
    fields = dict(found.fields)
    if found.created_at and fields.setdefault("occurred_at", found.created_at) != found.created_at:
        fields["metadata"] = dict(fields.get("metadata", ()))
        keep(fields["metadata"], "created_at", found.created_at.isoformat())
    return NewMemory(**fields)
