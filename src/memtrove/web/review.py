"""Working through the audit's findings and the archivist's proposals."""

import collections
import concurrent.futures
import threading
import time
from collections.abc import Iterator
from datetime import datetime

import attrs
from starlette.responses import Response

from memtrove.model.memory import Memory, Visibility
from memtrove.store import MemoryStore
from memtrove.web.visit import Visit, route

_PATIENCE_SECONDS = 2
"""A check that takes longer goes on in the background, and its result is kept."""
_PROPOSALS = ("retire", "merge", "merge_and_promote", "promote", "summarize")


@attrs.frozen
class Concern:
    """A finding or a proposal."""

    kind: str
    ids: tuple[str, ...]
    message: str = attrs.field(default="", eq=False)


@attrs.define
class Check:
    """All the concerns about a project at one time."""

    concerns: list[Concern]
    at: datetime
    was_slow: bool


@attrs.define
class Reviews:
    """The checks of each project and agent. A large project's takes minutes, so it runs once."""

    _checks: dict[tuple[str, str | None], concurrent.futures.Future[Check]] = attrs.Factory(dict)
    _lock: threading.Lock = attrs.Factory(threading.Lock)

    def check(self, store: MemoryStore) -> Check | None:
        """The concerns, or `None` while they are still being gathered."""
        scope = store.project, store.agent
        with self._lock:
            if scope not in self._checks:
                self._checks[scope] = _in_background(store)
            future = self._checks[scope]
        if not concurrent.futures.wait([future], _PATIENCE_SECONDS).done:
            return None
        if future.exception() or not future.result().was_slow:
            self.discard(store)
        return future.result()

    def discard(self, store: MemoryStore) -> None:
        """Have the next visit check again, unless a check is still running."""
        scope = store.project, store.agent
        with self._lock:
            if scope in self._checks and self._checks[scope].done():
                del self._checks[scope]

    def drop(self, store: MemoryStore, concern: Concern) -> None:
        """Take a dismissed concern out of the project's kept checks."""
        with self._lock:
            for (project, _), future in self._checks.items():
                if project == store.project and future.done() and not future.exception():
                    check = future.result()
                    check.concerns = [each for each in check.concerns if each != concern]


@route("GET", "/review")
def show(visit: Visit) -> Response:
    check = _reviews(visit).check(visit.store)
    if check is None:
        return visit.show("reviewing.html", 202, memories=visit.stats().memories)
    counts = collections.Counter(each.kind for each in check.concerns)
    kind = visit.param("kind") if visit.param("kind") in counts else next(iter(counts), None)
    page = visit.slice(_still_open(visit, check, kind))
    return visit.show(
        "review.html", check=check, counts=counts, kind=kind, page=page, proposals=_PROPOSALS
    )


@route("POST", "/review/again")
def check_again(visit: Visit) -> Response:
    _reviews(visit).discard(visit.store)
    return visit.done("", "/review")


@route("POST", "/review/accept")
def accept(visit: Visit) -> Response:
    """Carry out the proposals that were shown, if the archivist still makes them."""
    ids = visit.form.getlist("id")
    report = visit.writer(*visit.form.getlist("visibility")).archivist.run(only=ids)
    acted = report.retired or report.merged or report.promoted or report.summaries
    return visit.done("tidied" if acted else "outdated", "/review")


@route("POST", "/review/skip")
def skip(visit: Visit) -> Response:
    concern = Concern(visit.param("review"), tuple(visit.form.getlist("id")))
    archivist = visit.writer(Visibility.AGENT).archivist
    archivist.dismiss(concern.kind.removesuffix("_and_promote"), concern.ids)
    _reviews(visit).drop(visit.store, concern)
    return visit.done("skipped", "/review")


@route("POST", "/review/reconsider")
def reconsider(visit: Visit) -> Response:
    visit.store.archivist.reconsider()
    return check_again(visit)


@route("POST", "/review/repair")
def repair(visit: Visit) -> Response:
    if visit.param("review") == "index_drift":
        visit.store.reindex()
    else:
        visit.store.flush()
    _reviews(visit).discard(visit.store)
    return visit.done("indexed", "/review")


def _reviews(visit: Visit) -> Reviews:
    reviews: Reviews = visit.request.app.state.reviews
    return reviews


def _in_background(store: MemoryStore) -> concurrent.futures.Future[Check]:
    """On a daemon thread and not an executor's, which Ctrl-C would have to wait for."""
    future = concurrent.futures.Future[Check]()

    def run() -> None:
        try:
            at, started = store.now(), time.monotonic()
            concerns = list(_concerns(store))
            future.set_result(Check(concerns, at, time.monotonic() - started > _PATIENCE_SECONDS))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="memtrove-review", daemon=True).start()
    return future


def _concerns(store: MemoryStore) -> Iterator[Concern]:
    for finding in store.archivist.audit():
        yield Concern(finding.kind, finding.memory_ids, finding.message)
    report = store.archivist.run(dry_run=True)
    yield from (Concern("retire", (id,)) for id in report.retired)
    promoted, kept = set(report.promoted), {ids[0] for ids in report.merged}
    for ids in report.merged:
        yield Concern("merge_and_promote" if ids[0] in promoted else "merge", ids)
    yield from (Concern("promote", (id,)) for id in report.promoted if id not in kept)
    yield from (Concern("summarize", ids) for ids in report.proposed)


def _still_open(
    visit: Visit, check: Check, kind: str | None
) -> Iterator[tuple[Concern, list[Memory]]]:
    """The concerns of one kind, but for those that were dealt with after a kept check."""
    for concern in check.concerns:
        if concern.kind == kind:
            memories = visit.readable(concern.ids)
            changed = check.was_slow and any(each.updated_at > check.at for each in memories)
            # Picking one of them would replace that one's replacement too, which is not shown.
            changed |= kind == "look_alike" and any(each.superseded_by for each in memories)
            # A secret stays in the history, so only a purge deals with it.
            if len(memories) == len(concern.ids) and (kind == "secret" or not changed):
                yield concern, memories
