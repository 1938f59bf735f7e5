"""Hashing with a space's secret key, for indexes that cannot be sure to remove an entry.

Once the key is erased, nobody can tell what such a hash stood for, or test a guess against it.
The hashes are stored, so they must never change.
"""

import functools
from hashlib import blake2s

from memtrove.model.filters import is_store_wide

KEY_BYTES = 16

_REMEMBERED = 1 << 15


@functools.lru_cache(maxsize=_REMEMBERED)
def term(key: bytes, text: str) -> str:
    """Its first digits keep a space's terms together, and apart from other tenants'."""
    return (key[:3] + blake2s(key + b"t" + text.encode(), digest_size=8).digest()[:6]).hex()


@functools.lru_cache(maxsize=_REMEMBERED)
def label(key: bytes, plain: int) -> int:
    """Its first bits keep a space's labels together, so that a write touches few pages."""
    if is_store_wide(plain):
        return plain
    data = key + b"l" + plain.to_bytes(8, signed=True)
    hashed = int.from_bytes(blake2s(data, digest_size=8).digest())
    return int.from_bytes(key[:2], signed=True) >> 4 << 52 | hashed >> 12
