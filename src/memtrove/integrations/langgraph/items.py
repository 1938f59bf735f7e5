"""How an item is kept as one memory. This is a stored format.

The memory's content is the indexed text. Its metadata holds the item itself, as JSON text that no
backend reorders or limits in depth, and *tags*: hashes of the namespace, of its prefixes and of
the value's fields. Searches filter by those, and then test what they find exactly.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any, Self

import attrs

from memtrove import NewMemory, Secrets
from memtrove.errors import InvalidInput
from memtrove.integrations.langgraph import values
from memtrove.model.limits import Limits
from memtrove.model.memory import Memory
from memtrove.store import MemoryStore

Namespace = tuple[str, ...]

_MARK = "langgraph"
_NO_TEXT = "…"
"""The content of an item that is not indexed: a memory needs some, and this has no terms."""

_PLAIN_LABEL = re.compile(r"[\w@:+-]{1,48}")
_MOST_LABELS = 16
"""Deeper labels are not in the domain or the tags."""
_LONGEST_PATH = 128


@attrs.frozen(kw_only=True)
class Draft:
    """A checked put, which lacks only its times."""

    key: str
    content: str
    domain: str
    kept: dict[str, Any]

    @classmethod
    def of(
        cls,
        namespace: Namespace,
        key: str,
        value: object,
        *,
        index: tuple[str, ...],
        ttl: float | None,
        limits: Limits,
        secrets: str | None,
    ) -> Self:
        """By default the value keeps its secrets, and the text, which prompts get, does not."""
        policy = Secrets(secrets or Secrets.KEEP)
        value = policy.screen_json(values.plain(value, "value"), "value")
        dumped = values.dumps(value)
        text = values.indexed_text(
            Secrets(secrets or Secrets.MASK).hide(value), index, limits.content
        )
        kept = {
            "address": policy.screen_name(values.dumps([namespace, key]), "The namespace or key"),
            "value": dumped,
            "ttl": ttl,
            "tags": _tags(namespace, _leaves(value), indexed=bool(text)),
        }
        widest = {_MARK: kept | {"created_at": "9999-12-31T23:59:59.999999+00:00"}}
        if (size := len(values.dumps(widest).encode())) > limits.metadata_bytes:
            raise InvalidInput(
                f"value takes {size:,} bytes to store and the limit is {limits.metadata_bytes:,}: "
                "split it, or open the store with limits=Limits(metadata_bytes=…)."
            )
        name = memory_key(namespace, key)
        return cls(key=name, content=text or _NO_TEXT, domain=_domain(namespace), kept=kept)

    def dated(self, created_at: datetime, now: datetime) -> NewMemory:
        return NewMemory(
            self.content,
            type="note",  # which does not fade
            key=self.key,
            domain=self.domain,
            occurred_at=now,  # the item's `updated_at`: the memory's own moves with every refresh
            expires_at=_expiry(self.kept["ttl"], now),
            metadata={_MARK: self.kept | {"created_at": created_at.isoformat()}},
        )


@attrs.frozen
class Stored:
    """An item, read from its memory."""

    memory: Memory
    namespace: Namespace
    key: str

    @classmethod
    def of(cls, memory: Memory) -> Self | None:
        """`None` for an ordinary memory, even one that has copied an item's metadata."""
        kept = memory.metadata.get(_MARK)
        address = kept.get("address") if isinstance(kept, dict) else None
        if not isinstance(address, str) or memory.key != _key_at(address):
            return None
        namespace, key = json.loads(address)
        return cls(memory, tuple(namespace), key)

    @property
    def value(self) -> Any:
        return json.loads(self.memory.metadata[_MARK]["value"])

    @property
    def ttl(self) -> timedelta | None:
        minutes = self.memory.metadata[_MARK]["ttl"]
        return None if minutes is None else timedelta(minutes=minutes)

    @property
    def created_at(self) -> datetime:
        return datetime.fromisoformat(self.memory.metadata[_MARK]["created_at"])

    @property
    def updated_at(self) -> datetime:
        return self.memory.occurred_at or self.memory.updated_at


def memory_key(namespace: Namespace, key: str) -> str:
    return _key_at(values.dumps([namespace, key]))


def filters(
    prefix: Namespace, equalities: Iterable[tuple[str, Any]] = (), *, indexed: bool = False
) -> dict[str, Any]:
    """Filters for `search` and `list` that let through all such items, and few others.

    Tags alone would not do: an item with very many fields is a candidate for every tag.
    """
    tags = _tags(prefix, equalities, indexed=indexed)
    return {"domain": _domain(prefix), "metadata": {_MARK: {"tags": tags}}}


def namespaces(store: MemoryStore, prefix: Namespace) -> Iterator[Namespace]:
    """Every namespace below *prefix* that holds a live item, perhaps twice, and few others."""
    for domain, newest in store.domains(_domain(prefix)).items():
        item = Stored.of(newest)
        # One item speaks for its domain, unless its labels do not all fit in there.
        if item and len(item.namespace) < _MOST_LABELS and _domain(item.namespace) == domain:
            yield item.namespace
        else:
            yield from (
                each.namespace for each in map(Stored.of, store.list(domain=domain)) if each
            )


def only(items: Iterable[Memory]) -> dict[str, Any]:
    """A further filter, for these items alone."""
    addresses = [memory.metadata[_MARK]["address"] for memory in items]
    return {"where": {f"{_MARK}.address": {"$in": addresses}}}


def _key_at(address: str) -> str:
    return f"{_MARK}:{hashlib.sha256(address.encode()).hexdigest()}"


def _expiry(ttl: float | None, now: datetime) -> datetime | None:
    return None if ttl is None else now + timedelta(minutes=ttl)


def _domain(namespace: Namespace) -> str:
    labels = namespace[:_MOST_LABELS]
    return "/".join([_MARK, *(x if _PLAIN_LABEL.fullmatch(x) else _hash(x) for x in labels)])


def _tags(
    namespace: Namespace, fields: Iterable[tuple[str, Any]], *, indexed: bool
) -> dict[str, int]:
    tags = [_hash(namespace[:end]) for end in range(min(len(namespace), _MOST_LABELS), 0, -1)]
    # `None` also stands for a missing field, and a list in a filter can hold operators.
    tags += [
        _hash({path: _comparable(value)})
        for path, value in fields
        if isinstance(value, str | int | float) and len(path) <= _LONGEST_PATH
    ]
    return dict.fromkeys([*tags, "indexed"] if indexed else tags, 1)


def _leaves(value: Any, above: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and len(above) <= _LONGEST_PATH:
        for key, each in value.items():
            yield above + key, each
            yield from _leaves(each, f"{above}{key}.")


def _comparable(value: str | float) -> str | float:
    """The same for values that are equal: 1, 1.0 and True."""
    whole = isinstance(value, int) or (isinstance(value, float) and value.is_integer())
    return int(value) if whole else value


def _hash(value: object) -> str:
    return hashlib.blake2b(values.dumps(value).encode(), digest_size=6).hexdigest()
