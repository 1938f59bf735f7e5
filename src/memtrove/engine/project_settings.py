"""What a project may choose for itself in place of the store's: a language and a time zone.

Each choice is an item of the project, so a purge takes it along. It holds the `"name"` that was
chosen, the `"earlier"` ones that some memories may still go by, and all that were `"ever"` chosen.
"""

from typing import Literal

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.settings import Settings, StoredSettings
from memtrove.model.records import Item

Kind = Literal["language", "timezone"]


def item(handle: Handle, project: str, kind: Kind, settings: StoredSettings) -> Item | None:
    """The project's item, stored or not. `None` until some project has made such a choice."""
    values = settings.values
    if not (values.project_languages if kind == "language" else values.project_timezones):
        return None
    stored = handle.storage.items(project, kind, "")
    return stored[0] if stored else Item(project, kind, "", {})


def allowing(kind: Kind, values: Settings) -> Settings:
    """The settings under which such items are looked up."""
    if kind == "language":
        return attrs.evolve(values, project_languages=True)
    return attrs.evolve(values, project_timezones=True)
