"""What a search is asked for: the caller's arguments, checked."""

import functools
from collections.abc import Mapping
from datetime import date, datetime, tzinfo
from typing import Self

import attrs

from memtrove.engine import timezones
from memtrove.engine.handle import Handle
from memtrove.engine.settings import StoredSettings
from memtrove.filters.postfilter import PostFilter
from memtrove.filters.selection import Selection
from memtrove.model import checks, times
from memtrove.model.filters import Filter
from memtrove.search.ranking.query import Mode


@attrs.frozen(kw_only=True)
class Request:
    """One search: who asks, for what, and among which memories."""

    handle: Handle
    text: str
    mode: Mode
    limit: int
    offset: int
    min_relevance: float
    now: datetime
    settings: StoredSettings
    """Read once, since each read asks the storage."""
    selection: Selection
    where: Filter
    """The live memories that the handle sees, narrowed by the selection as far as labels can."""
    postfilter: PostFilter
    """Tests what labels cannot."""
    subjects: tuple[str, ...] = ()
    """Earlier words that *text* leans on. Each is searched for together with it."""
    collapse: bool = True
    """Whether hits that say the same are folded into one."""
    excluded: frozenset[int] = frozenset()
    """The numbers of memories that take no part, not even as another's neighbour."""

    @functools.cached_property
    def zone(self) -> tzinfo:
        """The time zone of whoever asks."""
        return timezones.of(self.handle, self.settings)

    @property
    def today(self) -> date:
        return times.local(self.now, self.zone).date()

    @classmethod
    def parse(
        cls,
        handle: Handle,
        text: str,
        *,
        limit: int,
        offset: int = 0,
        mode: str = Mode.HYBRID,
        min_relevance: float = 0.0,
        collapse: bool = True,
        filters: Mapping[str, object],
    ) -> Self:
        """Check every argument but *text*, for which `search` and `context` have own rules."""
        now = handle.now()
        live = handle.visible(live_at=times.micros(now))
        return cls(
            handle=handle,
            text=handle.secrets.hide(text),
            limit=checks.integer(limit, "limit", least=1, most=handle.limits.results),
            offset=checks.integer(offset, "offset", least=0),
            mode=checks.choice(mode, "mode", Mode),
            min_relevance=checks.number(min_relevance, "min_relevance", least=0, most=1),
            collapse=checks.flag(collapse, "collapse"),
            now=now,
            settings=handle.core.settings(),
            selection=(selection := Selection.parse(handle, filters, live)),
            where=selection.narrow(live),
            postfilter=PostFilter(handle, selection.conditions),
        )
