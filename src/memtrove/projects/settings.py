"""Changing one project's language or time zone."""

from typing import Any

from memtrove.engine import languages, project_settings, timezones
from memtrove.engine.handle import Handle
from memtrove.engine.settings import known_language
from memtrove.engine.transaction import Transaction, transact
from memtrove.maintenance import upkeep
from memtrove.model import zones
from memtrove.model.records import Item
from memtrove.model.writes import PutItem


def set_language(handle: Handle, name: str | None) -> None:
    """Until every memory is indexed anew, the earlier language stays on record for queries."""
    name = None if name is None else known_language(name)

    def begin(transaction: Transaction) -> int | None:
        """The version of the project's item, if there is work to do."""
        item = handle.item(languages.KIND)
        old, earlier = item.data.get("name"), item.data.get("earlier", [])
        if old == name:
            return item.version if earlier else None
        earlier = [*dict.fromkeys([*earlier, old])]
        _choose(transaction, languages.KIND, item, {"name": name, "earlier": earlier})
        return item.version + 1

    def finish(transaction: Transaction) -> None:
        item = handle.item(languages.KIND)
        if item.version == version:  # otherwise someone else has begun another change
            transaction.put_item(item, {"earlier": []})

    if (version := transact(handle, begin)) is not None:
        upkeep.derive(handle, handle.whole_project())
        transact(handle, finish)


def set_timezone(handle: Handle, zone: object) -> None:
    name = None if zone is None else zones.name_of(zone)

    def decide(transaction: Transaction) -> None:
        item = handle.item(timezones.KIND)
        if item.data.get("name") != name:
            _choose(transaction, timezones.KIND, item, {"name": name})

    transact(handle, decide)


def _choose(
    transaction: Transaction, kind: project_settings.Kind, item: Item, data: dict[str, Any]
) -> None:
    settings = transaction.settings
    values = project_settings.allowing(kind, settings.values)
    if values != settings.values:
        transaction.write(PutItem(settings.replaced_by(values).item))
    transaction.put_item(item, data)
