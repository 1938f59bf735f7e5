"""The team's server that a repository has joined, and calling it.

Its address and token lie together in a file of the user's, outside every repository and every
client's configuration. So nothing that is cloned can name a server, or send the token elsewhere.
Only a random key in the checkout's `.git` folder leads to that file. A remote's name would not do,
since a stranger's repository can give any name to a submodule.
"""

import contextlib
import ipaddress
import json
import os
import re
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import attrs

from memtrove.clients import identity, relay, state
from memtrove.errors import BackendError, InvalidInput
from memtrove.system import repository

SECONDS = 30
_MOST_BYTES = 16 * 1024 * 1024
_KEY = "memtrove-team"
_JOIN = "memtrove setup CLIENT --url URL"
_REFUSALS = {
    401: f"refuses the token. Get a new one, and run again: {_JOIN}",
    429: "has too many requests. Try again in a second.",
}


class Slow(BackendError):
    """The server did not answer in time."""


def address(given: str) -> str:
    """The server's MCP endpoint. *given* is never shown, since it may hold a secret."""
    try:
        url = urlsplit(given.strip())
        is_plain = url.hostname and url.port != 0 and re.fullmatch(r"[!-~]+", given.strip())
    except ValueError:
        is_plain = False
    if not is_plain or url.scheme not in ("http", "https"):
        raise InvalidInput("--url must be an address such as https://memory.example.com.")
    if "@" in url.netloc or url.query or url.fragment or re.search(r"memtrove_\w{40}", given):
        raise InvalidInput("--url takes no name, token or query: setup asks for the token.")
    if url.scheme == "http" and not _is_loopback(given):
        raise InvalidInput(
            "--url needs https, except on loopback: the token and your prompts would travel "
            "unencrypted."
        )
    return f"{url.scheme}://{url.netloc}{url.path.rstrip('/').removesuffix('/mcp')}/mcp"


def _token(given: str) -> str:
    if not re.fullmatch(r"memtrove_[0-9a-f_]+", token := given.strip().removeprefix("\ufeff")):
        raise InvalidInput(
            "That is no token from `memtrove token create`. Type it when asked, pipe it in, "
            "or set MEMTROVE_TOKEN."
        )
    return token


@attrs.frozen(kw_only=True)
class Team:
    """How one repository reaches its team's memory."""

    url: str = attrs.field(converter=address)
    token: str = attrs.field(converter=_token, repr=False)
    projects: list[str] = attrs.Factory(list)
    """Those that the token reaches."""
    captures: bool = False
    """Whether the server gets a copy of what is captured."""
    client: str | None = None
    """Whose set-up for the user it came with, and so goes with."""

    @classmethod
    def of(cls, folder: Path | None, project: str | None = None) -> Self | None:
        """The team that the checkout holding *folder* has joined, if that was for *project*."""
        if (path := file_of(folder, project)) is None:
            return None
        try:
            if os.name != "nt" and path.stat().st_mode & 0o077:
                raise BackendError(f"Others can read the token in {path}. Run chmod 600 on it.")
            return cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError, AttributeError, InvalidInput):
            raise BackendError(f"{path} cannot be read. Run again: {_JOIN}") from None

    def save(self, root: Path, project: str) -> None:
        key = repository.common_folder(root) / _KEY
        if not repository.first_line(key):
            key.write_text(uuid.uuid4().hex)
        state.save(_path(root, project), attrs.asdict(self))

    def call(self, method: str, params: dict[str, Any], seconds: float = SECONDS) -> Any:
        """The result of one request. A thread makes it, as nothing else limits its whole time."""
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        reply: Future[tuple[int, bytes]] = Future()

        def post() -> None:
            try:
                reply.set_result(self._post(body.encode(), max(seconds, 0) + 1))
            except Exception as error:
                reply.set_exception(self.failure(f"cannot be reached: {error}"))

        threading.Thread(target=post, name="memtrove-team", daemon=True).start()
        try:
            status, data = reply.result(seconds)
        except TimeoutError:
            raise Slow(str(self.failure(f"did not answer within {seconds:.1f} s."))) from None
        if status != 200:
            raise self.failure(_REFUSALS.get(status, f"answers {status}: check its address."))
        with contextlib.suppress(ValueError, TypeError, KeyError):
            if "result" in (answer := json.loads(data)):
                return answer["result"]
            if answer["error"]["code"] == -32601:
                raise self.failure("is too old for the hook: upgrade memtrove there.")
            raise self.failure(f"refuses: {answer['error']['message']}")
        raise self.failure("does not answer as memtrove does: check its address.")

    def failure(self, what: str) -> BackendError:
        return BackendError(f"The team's server {self.url} {what}".replace(self.token, "[token]"))

    def _post(self, body: bytes, seconds: float) -> tuple[int, bytes]:
        """The opener has no handler for redirects, and so follows none."""
        from urllib import request

        opener = request.OpenerDirector()
        opener.add_handler(request.ProxyHandler({} if _is_loopback(self.url) else None))
        is_secure = self.url.startswith("https:")
        opener.add_handler(request.HTTPSHandler() if is_secure else request.HTTPHandler())
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Accept": "application/json",
            "Content-Type": "application/json",
        }
        with opener.open(request.Request(self.url, body, headers), timeout=seconds) as response:
            return response.status, response.read(_MOST_BYTES)


def file_of(folder: Path | None, project: str | None = None) -> Path | None:
    """The file with the token that a checkout has for *project*, by default for its own."""
    if not (root := folder and files() and repository.root_of(folder)):
        return None
    path = _path(root, project or identity.project_of(root))
    return path if path.exists() else None


def files() -> list[Path]:
    return sorted(_folder().glob("*.json"))


def files_with(client: str) -> Iterator[Path]:
    for path in files():
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
            if json.loads(path.read_bytes())["client"] == client:
                yield path


def _path(root: Path, project: str) -> Path:
    key = repository.first_line(repository.common_folder(root) / _KEY)
    return _folder() / f"{state.digest(key, project)}.json"


def _folder() -> Path:
    """No variable moves it: clients hide theirs from the server, which must agree with the hook."""
    return Path(relay.TEAMS).expanduser()


def _is_loopback(url: str) -> bool:
    host = urlsplit(url.strip()).hostname or ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
