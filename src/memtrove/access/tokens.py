"""Bearer tokens, each of which opens some projects to one agent. The store keeps their hashes."""

import hashlib
import re
import secrets
from collections.abc import Callable, Iterable
from datetime import datetime

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import InvalidInput, NotFound
from memtrove.model import checks, codec
from memtrove.model.records import Item
from memtrove.model.values import Value
from memtrove.model.writes import EraseItem

_STORE_WIDE = ""
"""No project has an empty name, so no export of a project reaches these items."""
_KIND = "token"
_SECRET = re.compile(r"memtrove_(?P<id>[0-9a-f]{12})_[0-9a-f]{64}")


@attrs.frozen(kw_only=True)
class Token(Value):
    """What a secret grants. It does not hold the secret."""

    id: str
    agent: str
    project: str
    also_reads: tuple[str, ...]
    allow_projects: tuple[str, ...]
    read_only: bool
    created_at: datetime


@attrs.frozen
class Tokens:
    """The tokens of the whole store, whichever handle they were made through."""

    _handle: Handle

    def create(
        self, *, allow_projects: str | Iterable[str] = (), read_only: bool = False
    ) -> tuple[Token, str]:
        """Make a token for this handle's agent, project and `also_reads`.

        Args:
            allow_projects: Projects that it may write to as well.
            read_only: Whether it offers only the tools that change nothing.

        Returns:
            The token and its secret, which cannot be had again.

        Raises:
            InvalidInput: The handle has no agent, or an argument is refused.
        """
        handle = self._handle
        if handle.agent is None:
            raise InvalidInput("A token is bound to an agent: open the store with agent=NAME.")
        token = Token(
            id=secrets.token_hex(6),
            agent=handle.agent,
            project=handle.project,
            also_reads=handle.also_reads,
            allow_projects=checks.projects(allow_projects, "allow_projects"),
            read_only=checks.flag(read_only, "read_only"),
            created_at=handle.now(),
        )
        secret = f"memtrove_{token.id}_{secrets.token_hex(32)}"
        item = Item(_STORE_WIDE, _KIND, token.id, {})
        data = {"token": codec.to_json(token), "sha256": _digest(secret)}
        transact(handle, lambda transaction: transaction.put_item(item, data))
        return token, secret

    def list(self) -> list[Token]:
        """Read every token of the store, oldest first."""
        found = map(_token, self._handle.storage.items(_STORE_WIDE, _KIND))
        return sorted(found, key=lambda token: (token.created_at, token.id))

    def revoke(self, id: str) -> Token:
        """End the token with this id, or with this whole secret. Raises `NotFound` if none has."""
        given = checks.identifier(id, "id").strip()
        id = whole["id"] if (whole := _SECRET.fullmatch(given)) else given

        def decide(transaction: Transaction) -> Token:
            if not (found := self._handle.storage.items(_STORE_WIDE, _KIND, id)):
                raise NotFound("There is no token with that id: see `memtrove token list`.")
            transaction.write(EraseItem(found[0]))
            return _token(found[0])

        return transact(self._handle, decide)

    def verify(self, secret: str) -> Token | None:
        """Read the token that *secret* belongs to, if any. A revocation holds at once."""
        if whole := _SECRET.fullmatch(checks.token(secret)):
            for item in self._handle.storage.items(_STORE_WIDE, _KIND, whole["id"]):
                if secrets.compare_digest(item.data["sha256"], _digest(whole[0])):
                    return _token(item)
        return None


def withdraw(transaction: Transaction, is_gone: Callable[[str], bool]) -> None:
    """End the tokens of the projects that are gone, and what any other token grants in them."""
    for item in transaction.handle.storage.items(_STORE_WIDE, _KIND):
        token = _token(item)
        reduced = attrs.evolve(
            token,
            also_reads=tuple(name for name in token.also_reads if not is_gone(name)),
            allow_projects=tuple(name for name in token.allow_projects if not is_gone(name)),
        )
        if is_gone(token.project):
            transaction.write(EraseItem(item))
        elif reduced != token:
            transaction.put_item(item, {"token": codec.to_json(reduced)})


def _token(item: Item) -> Token:
    return codec.from_json(item.data["token"], Token)


def _digest(secret: str) -> str:
    """A secret has 256 random bits, so a slow password hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()
