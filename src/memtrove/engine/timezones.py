"""The time zone of each project."""

from datetime import tzinfo
from typing import Final

import attrs

from memtrove.engine import project_settings
from memtrove.engine.handle import Handle
from memtrove.engine.settings import StoredSettings
from memtrove.model import users, zones
from memtrove.model.records import Item

KIND: Final = "timezone"


@attrs.frozen
class Choice:
    """A project's zone, and the items that were read to find it."""

    name: str
    items: list[Item]


def choice(handle: Handle, project: str, settings: StoredSettings | None = None) -> Choice:
    """The project's own, or else that of the nearest project above it, or else the store's."""
    settings = settings or handle.core.settings()
    items = []
    while project and (item := project_settings.item(handle, project, KIND, settings)):
        items.append(item)
        if name := item.data.get("name"):
            return Choice(name, items)
        project = parent(project)
    return Choice(settings.values.timezone, items)


def of(handle: Handle, settings: StoredSettings | None = None) -> tzinfo:
    """The zone in which this handle reads and shows times."""
    return zones.stored(choice(handle, handle.project, settings).name)


def ever(handle: Handle) -> list[tzinfo]:
    """Every zone that the handle's project may have had, the present one first."""
    settings, project = handle.core.settings(), handle.project
    names = [choice(handle, project, settings).name, "UTC", settings.values.timezone]
    names += settings.values.earlier_timezones
    while project and (item := project_settings.item(handle, project, KIND, settings)):
        names += item.data.get("ever", ())
        project = parent(project)
    return list(map(zones.stored, dict.fromkeys(names)))


def parent(project: str) -> str:
    """The project of which this one is a user or the captured talk, or nothing."""
    if project.endswith("/@captured"):
        return project.removesuffix("/@captured")
    return users.parent_of(project)
