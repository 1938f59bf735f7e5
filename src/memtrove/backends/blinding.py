"""Hashing with a space's secret key, for indexes that cannot be sure to remove an entry.

Once the key is erased, nobody can tell what such a hash stood for, or test a guess against it.
"""

import functools
import hashlib
from collections.abc import Callable

from memtrove.model.filters import is_store_wide

KEY_BYTES = 16

_REMEMBERED = 1 << 15


@functools.lru_cache(maxsize=256)
def _hasher(key: bytes) -> Callable[[], "hashlib.blake2s"]:
    return hashlib.blake2s(key, digest_size=8).copy


def _digest(key: bytes, data: bytes) -> bytes:
    state = _hasher(key)()
    state.update(data)
    return state.digest()


@functools.lru_cache(maxsize=_REMEMBERED)
def term(key: bytes, text: str) -> str:
    """Its first digits keep a space's terms together, and apart from other tenants'."""
    return key[:3].hex() + _digest(key, b"t" + text.encode())[:6].hex()


@functools.lru_cache(maxsize=_REMEMBERED)
def label(key: bytes, plain: int) -> int:
    """Its first bits keep a space's labels together, so that a write touches few pages."""
    if is_store_wide(plain):
        return plain
    hashed = int.from_bytes(_digest(key, b"l" + plain.to_bytes(8, signed=True)))
    return int.from_bytes(key[:2], signed=True) >> 4 << 52 | hashed >> 12
