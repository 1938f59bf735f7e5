"""Keeps out everyone but the person who started the page, and every other site in their browser."""

import re
import secrets

import attrs
from starlette.datastructures import MutableHeaders, QueryParams
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
"""Any port, so that the page works through an SSH tunnel."""

MOST_BYTES = 8 * 1024 * 1024
"""A form holds the longest memory twice, and a character takes up to 12 bytes in it."""

_COOKIE = "memtrove"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Another port is another origin, and gets no Referer.
    # With "no-referrer", a browser would send our own forms with "Origin: null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@attrs.frozen
class Guard:
    """Middleware that checks Host, Origin and the token, before any route is looked up.

    The token is exchanged for a cookie and a secret path, and a request needs both. Browsers send
    a host's cookies to all its ports, but only for that path, which no other server can know.
    """

    app: ASGIApp
    token: str = attrs.field(repr=False)
    unused: set[str] = attrs.field(repr=False)
    """The tokens that work once."""
    _cookie: str = attrs.field(factory=secrets.token_urlsafe, init=False, repr=False)
    _root: str = attrs.field(factory=lambda: f"/{secrets.token_hex(16)}", init=False, repr=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope, receive)
        request.state.root = self._root
        answer = await self._intercept(request) or self.app
        await answer({**scope, "root_path": self._root}, receive, send_with_headers)

    async def _intercept(self, request: Request) -> Response | None:
        """The answer to a request that may not pass, or that brings the token."""
        host = _LOOPBACK.fullmatch(request.headers.get("host", ""))
        if host is None:
            return PlainTextResponse("This page answers only as 127.0.0.1 or localhost.", 403)
        only_reads = request.method in ("GET", "HEAD")
        origin = request.headers.get("origin")
        if origin != f"http://{host[0]}" and not (only_reads and origin is None):
            return PlainTextResponse("This request did not come from the page itself.", 403)
        path = request.url.path
        given = request.query_params.get("token")
        if only_reads and any(_matches(given, each) for each in (self.token, *self.unused)):
            self.unused.discard(given or "")
            url = request.url.remove_query_params("token")
            response = RedirectResponse(
                url.replace(path=self._root + path.removeprefix(self._root)), 303
            )
            response.set_cookie(
                _COOKIE, self._cookie, path=f"{self._root}/", httponly=True, samesite="strict"
            )
            return response
        knows_path = _matches(path[: len(self._root) + 1], f"{self._root}/")
        if not (knows_path and _matches(request.cookies.get(_COOKIE), self._cookie)):
            return await _shut_out(request)
        return None


async def _shut_out(request: Request) -> Response:
    """After a restart, the forms that are still open end here. What was typed is handed back."""
    advice, body = "Open the whole address that `memtrove ui` printed.", bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_BYTES:
            break
    form = QueryParams(bytes(body))
    if typed := form.get("content") or form.get("query"):
        advice = f"Nothing was saved, since the page has a new address. {advice}"
        advice += f" Here is your text, to copy:\n\n{typed}"
    return PlainTextResponse(advice, 401)


def _matches(given: str | None, secret: str) -> bool:
    return given is not None and secrets.compare_digest(given.encode(), secret.encode())
