"""Changing one project's language or time zone."""

from collections.abc import Callable

from memtrove.engine import languages, project_settings, timezones
from memtrove.engine.handle import Handle
from memtrove.engine.settings import known_language
from memtrove.engine.transaction import Transaction, transact
from memtrove.maintenance import upkeep
from memtrove.model import zones
from memtrove.model.writes import PutItem


def set_language(handle: Handle, name: str | None) -> None:
    """Until every memory is indexed anew, the earlier language stays on record for queries."""
    name = None if name is None else known_language(name)
    _change(handle, languages.KIND, name, lambda: upkeep.derive(handle, handle.whole_project()))


def set_timezone(handle: Handle, zone: object) -> None:
    name = None if zone is None else zones.name_of(zone)
    _change(handle, timezones.KIND, name, lambda: upkeep.move_last_days(handle, handle.project))


def _change(
    handle: Handle, kind: project_settings.Kind, name: str | None, rework: Callable[[], None]
) -> None:
    """Store the choice, and *rework* what depends on it. If cut short, it can be called again."""

    def begin(transaction: Transaction) -> int | None:
        """The version of the project's item, if there is work to do."""
        item, settings = handle.item(kind), transaction.settings
        old, earlier = item.data.get("name"), item.data.get("earlier", [])
        if old == name:
            return item.version if earlier else None
        values = project_settings.allowing(kind, settings.values)
        if values != settings.values:
            transaction.write(PutItem(settings.replaced_by(values).item))
        earlier = [*dict.fromkeys([*earlier, old])]
        ever = [*filter(None, dict.fromkeys([*item.data.get("ever", []), name]))]
        transaction.put_item(item, {"name": name, "earlier": earlier, "ever": ever})
        return item.version + 1

    def finish(transaction: Transaction) -> None:
        item = handle.item(kind)
        if item.version == version:  # otherwise someone else has begun another change
            transaction.put_item(item, {"earlier": []})

    if (version := transact(handle, begin)) is not None:
        rework()
        transact(handle, finish)
