"""Puts the page together: its routes, its files, and the guard in front of them."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from memtrove.errors import MemtroveError
from memtrove.model import checks
from memtrove.store import MemoryStore
from memtrove.web import browsing, deleting, editing, memory, profile, prompt, review, working_state  # noqa: F401
from memtrove.web.counts import Counts
from memtrove.web.guard import MOST_BYTES, Guard
from memtrove.web.repeats import Repeats
from memtrove.web.visit import ROUTES, render, status_of


def create_app(
    store: MemoryStore, token: str, *, once: str | None = None, folder: Path | None = None
) -> Starlette:
    """Make the ASGI application that `memtrove ui` runs. Serve it on loopback only.

    Args:
        store: The store to show, all of it. The page starts at this handle's project and agent.
        token: The secret that opens the page, at `/?token=…`.
        once: A second token that opens it only once, for a browser's command line.
        folder: Where coding agents work on the handle's project, for the preview of their hook.

    Returns:
        The application.

    Raises:
        InvalidInput: A token is blank or not text.
    """
    unused = set() if once is None else {checks.identifier(once, "once")}
    app = Starlette(
        routes=[*ROUTES, Mount("/static", StaticFiles(packages=[("memtrove.web", "static")]))],
        middleware=[Middleware(Guard, token=checks.identifier(token, "token"), unused=unused)],
        exception_handlers={MemtroveError: _failure, HTTPException: _failure},
        max_body_size=MOST_BYTES,
    )
    app.state.store = store
    app.state.counts = Counts()
    app.state.reviews = review.Reviews()
    app.state.repeats = Repeats()
    app.state.folder = folder
    app.state.long_prompts = {}
    return app


def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return render(request, "failure.html", error.status_code, message=f"{error.detail}.")
    return render(request, "failure.html", status_of(error), message=str(error))
