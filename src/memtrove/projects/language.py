"""Changing one project's language."""

import attrs

from memtrove.engine import languages
from memtrove.engine.handle import Handle
from memtrove.engine.settings import known_language
from memtrove.engine.transaction import Transaction, transact
from memtrove.maintenance import upkeep
from memtrove.model.writes import PutItem


def set_language(handle: Handle, name: str | None) -> None:
    """Until every memory is indexed anew, the earlier language stays on record for queries."""
    name = None if name is None else known_language(name)

    def begin(transaction: Transaction) -> int | None:
        """The version of the project's item, if there is work to do."""
        item, settings = handle.item(languages.KIND), transaction.settings
        old, earlier = item.data.get("name"), item.data.get("earlier", [])
        if old == name:
            return item.version if earlier else None
        if not settings.values.project_languages:
            values = attrs.evolve(settings.values, project_languages=True)
            transaction.write(PutItem(settings.replaced_by(values).item))
        transaction.put_item(item, {"name": name, "earlier": [*dict.fromkeys([*earlier, old])]})
        return item.version + 1

    def finish(transaction: Transaction) -> None:
        item = handle.item(languages.KIND)
        if item.version == version:  # otherwise someone else has begun another change
            transaction.put_item(item, {"earlier": []})

    if (version := transact(handle, begin)) is not None:
        upkeep.derive(handle, handle.whole_project())
        transact(handle, finish)
