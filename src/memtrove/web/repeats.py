"""A form that is sent twice, as by a double click, acts once."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable

import attrs
from starlette.responses import Response

_MOST_KEPT = 200


@attrs.define
class Repeats:
    """The answers to the latest forms. Each showing of a form has a random field of its own."""

    _answers: dict[bytes, asyncio.Future[Response]] = attrs.Factory(dict)

    async def once(self, sent: bytes, act: Callable[[], Awaitable[Response]]) -> Response:
        """The answer of *act*, or the first one if the very same was *sent* before."""
        key = hashlib.sha256(sent).digest()
        if key not in self._answers:
            self._answers[key] = asyncio.ensure_future(act())
            if len(self._answers) > _MOST_KEPT:
                del self._answers[next(iter(self._answers))]
        try:
            answer = await asyncio.shield(self._answers[key])
        except Exception:
            self._answers.pop(key, None)
            raise
        if answer.status_code >= 400:  # Nothing was done, so it may be tried again.
            self._answers.pop(key, None)
        return answer
