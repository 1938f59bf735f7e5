"""The project that holds one user's memories."""

import hashlib
import numbers
import uuid

from memtrove.errors import InvalidInput
from memtrove.model import checks
from memtrove.model.limits import Limits
from memtrove.model.unicode import normalized

UserId = str | int | uuid.UUID


def user_name(id: object, limits: Limits) -> str:
    """A caller's user id as text, so that `7` and `"7"` are one user."""
    if isinstance(id, numbers.Integral) and not isinstance(id, bool):
        return str(checks.integer(id, "The user id", least=-(2**128), most=2**128))
    if isinstance(id, uuid.UUID):
        return str(id)
    if not isinstance(id, str):
        raise InvalidInput(
            f"The user id must be text, a whole number or a UUID, not {checks.shown(id)}."
        )
    return checks.text(id, "The user id", limits.content)


def project_of(user: str, parent: str) -> str:
    """The user's project. It lies below *parent*, so no id can reach an unrelated project.

    Stores hold these names, so the encoding must never change.
    """
    segment = normalized("NFC", user).replace("%", "%25").replace("/", "%2F")
    name = f"{parent}/users/{segment}"
    if len(name) < checks.MAX_IDENTIFIER:
        return name
    suffix = f"~{hashlib.sha256(name.encode()).hexdigest()[:32]}"
    return name[: checks.MAX_IDENTIFIER - len(suffix)] + suffix


def parent_of(project: str) -> str:
    """The project whose user holds *project*, or "" if it is no user's."""
    return project.rpartition("/users/")[0]


def user_of(project: str) -> str | None:
    """The id that `project_of` made this name from, unless it is another name or was shortened."""
    parent, _, segment = project.rpartition("/users/")
    user = segment.replace("%2F", "/").replace("%25", "%")
    return user if parent and user.strip() and project_of(user, parent) == project else None
