"""The precision that stored vectors have: twelve bits for each number, in place of thirty-two.

Rounding moves a cosine by about 0.00014, whatever the model and its dimensions. Vectors are
rounded before any backend gets them, so that all backends score alike.
"""

import numpy as np

from memtrove.model.records import Vectors

_STEPS = 2_048


def rounded(vectors: Vectors) -> Vectors:
    return (np.rint(vectors * _STEPS) / _STEPS).astype(np.float32, copy=False)


def packed(vectors: Vectors) -> bytes | None:
    """Each number's high eight bits, then its low four. `None` if that would lose anything."""
    steps = vectors.ravel() * _STEPS
    if not ((steps == np.rint(steps)) & (steps >= -_STEPS) & (steps < _STEPS)).all():
        return None
    whole = steps.astype(np.int16)
    low = (whole & 15).astype(np.uint8)
    pairs = low[::2] << 4
    pairs[: len(low) // 2] |= low[1::2]
    return bytes((whole >> 4).astype(np.int8).tobytes() + pairs.tobytes())


def unpacked(data: bytes) -> Vectors:
    """All the numbers that were `packed`, in one row. A garbled length raises `ValueError`."""
    if not data or len(data) % 3 == 1:
        raise ValueError("no numbers pack to this length")
    count = 2 * len(data) // 3
    whole = np.frombuffer(data, np.int8, count).astype(np.int16) << 4
    pairs = np.frombuffer(data, np.uint8, offset=count)
    whole[::2] |= pairs >> 4
    whole[1::2] |= pairs[: count // 2] & 15
    numbers: Vectors = np.multiply(whole, 1 / _STEPS, dtype=np.float32)
    return numbers
