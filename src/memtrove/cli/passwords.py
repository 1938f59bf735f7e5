"""Keeps a database's password out of messages, whoever wrote them."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

_IN_URL = re.compile(r"://[^:/@]*:(.+)@", re.DOTALL)
_AS_PARAMETER = re.compile(r"password\s*=\s*('[^']+'|[^&\s]+)", re.IGNORECASE)


def without_passwords(message: str, locations: Iterable[str]) -> str:
    """*message* with stars for each password that stands in one of *locations*."""
    found = [p for text in locations for p in _IN_URL.findall(text) + _AS_PARAMETER.findall(text)]
    forms = {form for each in found for form in (each, unquote(each), repr(each)[1:-1])}
    for password in sorted(forms, key=len, reverse=True):
        message = re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", "***", message)
    return message
