"""Unicode normalisation in linear time."""

import re
import unicodedata
from typing import Literal

_LONG_RUN = r"((?:[^\w\x00-\x7f]|[\uff9e\uff9f]){256})"
"""Combining marks are not word characters, except for two half-width ones."""


def normalized(form: Literal["NFC", "NFKC"], text: str) -> str:
    """As `unicodedata.normalize`, which is quadratic in a run of combining marks.

    A run that is longer than any language has is normalised in pieces.
    """
    pieces = [text] if text.isascii() or len(text) < 256 else re.split(_LONG_RUN, text)
    return "".join(unicodedata.normalize(form, piece) for piece in pieces)
