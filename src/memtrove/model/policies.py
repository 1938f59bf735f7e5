"""The table of types: how each one ages, and what the archivist may do with it."""

import re
from collections.abc import Mapping

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from memtrove.errors import InvalidInput
from memtrove.model import checks
from memtrove.model.memory import Memory
from memtrove.model.times import micros
from memtrove.model.values import Value

FLOOR = 0.05
"""Decay stops at this share of a memory's confidence."""

TASK_TYPES = ("task", "task_done")

_MICROS_A_DAY = 86_400_000_000
_ALIASES = {"instruction": "skill"}
_NAME = re.compile(r"\w[\w.-]{0,63}")


def _half_life(days: object) -> float | None:
    return None if days is None else checks.number(days, "half_life_days", least=1e-6, most=1e9)


@attrs.frozen
class TypePolicy(Value):
    """How memories of one type age, and whether the archivist may merge their duplicates."""

    half_life_days: float | None = attrs.field(default=None, converter=_half_life)
    """`None` means that they never fade."""
    merges: bool = attrs.field(default=True, kw_only=True)

    @merges.validator
    def _check_merges(self, _: object, value: object) -> None:
        checks.flag(value, "merges")


BUILT_IN: Mapping[str, TypePolicy] = {
    "memory": TypePolicy(45),
    "message": TypePolicy(45, merges=False),
    "fact": TypePolicy(180),
    "decision": TypePolicy(180),
    "lesson": TypePolicy(180),
    "warning": TypePolicy(180),
    "open_question": TypePolicy(180),
    "path": TypePolicy(180),
    "result": TypePolicy(180),
    "artifact": TypePolicy(180),
    "summary": TypePolicy(180),
    "note": TypePolicy(),
    "preference": TypePolicy(),
    "constraint": TypePolicy(),
    "doc": TypePolicy(),
    "directive": TypePolicy(merges=False),
    "skill": TypePolicy(45, merges=False),
    "procedure": TypePolicy(180),
    "task": TypePolicy(merges=False),
    "task_done": TypePolicy(45, merges=False),
}


def added_types(types: object) -> dict[str, TypePolicy]:
    """A user's own types. Each name maps to a policy, or just to its half-life."""
    if not isinstance(types, Mapping):
        raise InvalidInput("types must map each name to a TypePolicy or a half-life in days.")
    added = {}
    for given, policy in types.items():
        name = checks.identifier(given, "a name in types").strip().lower()
        if not _NAME.fullmatch(name):
            raise InvalidInput(f"types: {name!r} must be up to 64 letters, digits, '_', '-', '.'.")
        if name in BUILT_IN or name in _ALIASES:
            raise InvalidInput(f"types: {name!r} is built in; give your type another name.")
        added[name] = policy if isinstance(policy, TypePolicy) else TypePolicy(policy)
    return added


def known_type(value: object, policies: Mapping[str, TypePolicy], field: str = "type") -> str:
    name = checks.identifier(value, field).strip().lower()
    name = _ALIASES.get(name, name)
    if name not in policies:
        raise InvalidInput(
            f"{field} {checks.shown(value)} is unknown: use one of {', '.join(policies)}, "
            "or add it with MemoryStore.open(types=…)."
        )
    return name


def writable_type(value: object, policies: Mapping[str, TypePolicy]) -> str:
    name = known_type(value, policies)
    if name == "procedure":
        raise InvalidInput(
            "type 'procedure' is made only by a verified session commit: "
            "store directions as a 'skill'."
        )
    return name


def remaining(age: ArrayLike, half_life_days: ArrayLike) -> NDArray[np.float64]:
    """The share of its confidence that a memory has *age* microseconds after it was confirmed."""
    halvings = np.maximum(age, 0) / _MICROS_A_DAY / np.asarray(half_life_days)
    share: NDArray[np.float64] = np.maximum(np.exp2(-halvings), FLOOR)
    return share


def strength(memory: Memory, policies: Mapping[str, TypePolicy], now: int) -> float:
    if memory.pinned or (half_life_days := policies[memory.type].half_life_days) is None:
        return memory.confidence
    return memory.confidence * float(remaining(now - micros(memory.confirmed_at), half_life_days))
