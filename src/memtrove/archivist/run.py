"""Housekeeping over the memories that a handle may change."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence

import attrs

from memtrove.agents import sessions
from memtrove.archivist import audit, duplicates, summaries
from memtrove.archivist.duplicates import Duplicates
from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import InvalidInput, MemtroveError
from memtrove.memories import dismissals, editing
from memtrove.memories.succession import current
from memtrove.model import checks, times
from memtrove.model.batches import batched
from memtrove.model.memory import EventKind, Memory, has_expired
from memtrove.model.records import Record
from memtrove.model.values import Value
from memtrove.system.logs import warn

_BATCH = 200
_MOST_IDS = 1_000_000
_PROPOSALS = ("retire", "merge", "promote", "summarize")
_WITHOUT_MEMORIES = ("expired_working_state", "secret", "index_drift")


@attrs.frozen(kw_only=True)
class Report(Value):
    """What a run did, or on a dry run would do."""

    dry_run: bool
    retired: tuple[str, ...]
    merged: tuple[tuple[str, ...], ...]
    """Groups of ids. The first of each is kept, and lists the others as its sources."""
    promoted: tuple[str, ...]
    proposed: tuple[tuple[str, ...], ...]
    """Groups of related memories, for the synthesizer."""
    summaries: tuple[str, ...]
    """The ids of the summaries that it wrote. A dry run does not ask the synthesizer."""


@attrs.frozen
class Archivist:
    """Retires, merges, promotes and sums up. Whatever it hides, `restore` brings back."""

    _handle: Handle

    def run(self, dry_run: bool = False, *, only: str | Iterable[str] | None = None) -> Report:
        """Tidy up, and delete sessions closed for over 30 days. A second run does nothing more.

        Args:
            dry_run: Only report what would be done.
            only: The ids of the memories to act on, as a dry run has named them. A group is
                merged or summed up only if all of it is among them. Sessions are left alone.

        Returns:
            What was retired, merged, promoted and summed up.

        Raises:
            InvalidInput: An argument is refused.
        """
        checks.flag(dry_run, "dry_run")
        plan = _plan(self._handle)
        if only is not None:
            plan = plan.within(set(checks.identifiers(only, "only", _MOST_IDS)))
        if dry_run:
            return plan.report(dry_run=True)
        if only is None:
            sessions.delete_old(self._handle)
        done = attrs.evolve(
            plan,
            expired=_carry_out(self._handle, _retire, plan.expired),
            untidy=_carry_out(self._handle, _merge_and_promote, plan.untidy),
        )
        return done.report(dry_run=False, summaries=_sum_up_each(self._handle, plan.related))

    def consolidate(self, ids: str | Iterable[str], content: str | None = None) -> Memory:
        """Store a `summary` of some memories, which stay as they are.

        Args:
            ids: Their ids. If any of them is private, so is the summary.
            content: The summary's text. By default the synthesizer writes it.

        Returns:
            The summary, with those memories as its `sources`.

        Raises:
            InvalidInput: There are no ids, or neither *content* nor the synthesizer gives a text.
            NotFound: An id is unknown.
            BackendError: The synthesizer fails.
        """
        handle = self._handle
        sources = [handle.find(id) for id in checks.identifiers(ids, "ids", handle.limits.results)]
        if not sources:
            raise InvalidInput("ids is empty: name the memories to sum up.")
        if (summary := summaries.sum_up(handle, sources, content)) is None:
            raise InvalidInput("The synthesizer declined to sum these up: give content yourself.")
        return summary

    def audit(self) -> list[audit.Finding]:
        """Look for what deserves attention. This changes nothing.

        Returns:
            The findings, each with what could be done about it.

        Raises:
            BackendError: The store cannot be read.
        """
        return audit.findings(self._handle)

    def dismiss(self, kind: str, ids: str | Iterable[str] = ()) -> None:
        """Leave a finding or a proposal as it is: `audit` and `run` pass over it from now on.

        That lapses when the text of one of its memories changes.

        Args:
            kind: A finding's kind, or `"retire"`, `"merge"`, `"promote"` or `"summarize"`.
            ids: The ids of all its memories, in any order.

        Raises:
            InvalidInput: An argument is refused.
            NotFound: An id is unknown.
        """
        kinds, ids = (*audit.FindingKind, *_PROPOSALS), checks.identifiers(ids, "ids", _MOST_IDS)
        if kind not in kinds:
            raise InvalidInput(f"kind must be one of {', '.join(kinds)}, not {checks.shown(kind)}.")
        if not ids and kind not in _WITHOUT_MEMORIES:
            raise InvalidInput("ids is empty: name the memories that it is about.")
        dismissals.dismiss(self._handle, kind, ids, audit.state(self._handle, kind, ids))

    def reconsider(self) -> None:
        """Take back all of the project's dismissals.

        Raises:
            BackendError: The store cannot be written.
        """
        transact(self._handle, dismissals.erase)


@attrs.frozen(kw_only=True)
class _Plan:
    """All that a run is to do. A dry run stops here, so the two cannot disagree."""

    expired: list[Duplicates]
    untidy: list[Duplicates]
    related: list[list[Record]]

    def within(self, ids: set[str]) -> "_Plan":
        return _Plan(
            expired=[group for group in self.expired if ids.issuperset(_ids(group.records))],
            untidy=[group for group in self.untidy if ids.issuperset(_ids(group.records))],
            related=[group for group in self.related if ids.issuperset(_ids(group))],
        )

    def report(self, *, dry_run: bool, summaries: Iterable[str] = ()) -> Report:
        return Report(
            dry_run=dry_run,
            retired=_ids(group.kept for group in self.expired),
            merged=tuple(_ids(group.records) for group in self.untidy if group.copies),
            promoted=_ids(group.kept for group in self.untidy if group.deserves_promotion),
            proposed=tuple(map(_ids, self.related)),
            summaries=tuple(dict.fromkeys(summaries)),
        )


def _ids(records: Iterable[Record]) -> tuple[str, ...]:
    return tuple(record.memory.id for record in records)


def _plan(handle: Handle) -> _Plan:
    now = handle.now()
    live = list(current(handle, handle.own(live_at=times.micros(now)), now))
    # The types are read after the memories, so that one added meanwhile is known.
    groups = duplicates.find_duplicates(live, handle.core.settings().policies, handle.limits)
    kept = (group.kept for group in groups)
    expired = (Duplicates((r,)) for r in handle.scan(handle.own()) if has_expired(r.memory, now))
    untidy = (group for group in groups if group.copies or group.deserves_promotion)
    related = summaries.related(handle, kept) if handle.core.options.synthesizer else ()
    dismissed = dismissals.Dismissals.of(handle).cover
    return _Plan(
        expired=[group for group in expired if not dismissed("retire", _ids(group.records))],
        untidy=[
            g for g in untidy if not dismissed("merge" if g.copies else "promote", _ids(g.records))
        ],
        related=[group for group in related if not dismissed("summarize", _ids(group))],
    )


def _carry_out(
    handle: Handle, act: Callable[[Transaction, Duplicates], None], groups: Sequence[Duplicates]
) -> list[Duplicates]:
    """Act on the groups that nobody has changed since they were read, and return those."""

    def decide(batch: Sequence[Duplicates], transaction: Transaction) -> list[Duplicates]:
        numbers = [record.number for group in batch for record in group.records]
        stored = {r.number: r for r in transaction.read(handle.own(numbers=numbers))}
        intact = [g for g in batch if all(stored.get(r.number) == r for r in g.records)]
        for group in intact:
            act(transaction, group)
        return intact

    done = []
    for batch in batched(groups, _BATCH):
        done += transact(handle, functools.partial(decide, batch))
    return done


def _retire(transaction: Transaction, group: Duplicates) -> None:
    editing.hide(transaction, group.kept, EventKind.RETIRED)


def _merge_and_promote(transaction: Transaction, group: Duplicates) -> None:
    kept, now = group.kept, transaction.now
    if group.copies:
        transaction.save(group.merged(now, transaction.handle.limits), kept, EventKind.MERGED)
        for copy in group.copies:
            editing.hide(transaction, copy, EventKind.MERGED, kept.memory.id)
    if group.deserves_promotion:
        promoted = transaction.latest(kept).revised(now, type=duplicates.PROMOTED_TYPE)
        transaction.save(promoted, kept, EventKind.PROMOTED)


def _sum_up_each(handle: Handle, groups: Iterable[Sequence[Record]]) -> Iterator[str]:
    """The ids of the summaries. A group that fails must not cost the report of all the rest."""
    for group in groups:
        try:
            if summary := summaries.sum_up(handle, group):
                yield summary.id
        except MemtroveError as error:
            message = f"{error} The next run proposes {', '.join(_ids(group))} again."
            warn(message)
