"""Reads and rewrites a file that belongs to a client and its user."""

import codecs
import difflib
import json
import re
import shutil
import tomllib
from collections.abc import Callable, MutableMapping
from importlib import resources
from pathlib import Path
from typing import Any, Self

import attrs

from memtrove.clients import jsonc
from memtrove.clients.catalogue import Syntax
from memtrove.errors import BackendError, InvalidInput
from memtrove.screening import secrets
from memtrove.system import files

Settings = MutableMapping[str, Any]

_IN_PLUGIN = re.compile(r"(?<=^const settings = )\{.*?\}(?=;$)", re.MULTILINE | re.DOTALL)


@attrs.frozen
class ConfigFile:
    """A file's text as it was read, and as it is to be. A missing file has the text ""."""

    path: Path
    syntax: Syntax
    encoding: str
    newline: str
    old: str
    new: str

    @classmethod
    def read(cls, path: Path, syntax: Syntax) -> Self:
        try:
            data = path.read_bytes()
        except FileNotFoundError:
            data = b""
        except OSError as error:
            raise BackendError(f"Cannot read {path}: {error.strerror}.") from error
        encoding = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            raise InvalidInput(f"{path} is not in UTF-8: convert it, and try again.") from None
        newline = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
        text = text.replace(newline, "\n")
        return cls(path, syntax, encoding, newline, text, text)

    def settings(self) -> Settings:
        """What the new text holds."""
        text = self.new if self.new.strip() else "{}"
        if self.syntax is Syntax.PLUGIN and self.new.strip():
            if not (found := _IN_PLUGIN.search(text)):
                raise self.refusal("was not written by memtrove")
            text = found[0]
        try:
            if self.syntax is Syntax.TOML:
                return tomllib.loads(self.new)
            settings = jsonc.loads(
                text,
                comments=self.syntax is not Syntax.JSON,
                trailing_commas=self.syntax is Syntax.JSON_WITH_COMMENTS_AND_TRAILING_COMMAS,
            )
        except (ValueError, RecursionError) as error:
            raise self.refusal(f"cannot be parsed ({error})") from None
        if not isinstance(settings, dict):
            raise self.refusal("does not hold an object")
        return settings

    def edited(self, change: Callable[[Settings], None]) -> Self:
        """The file once *change* has been made to its settings. Nothing is written yet."""
        wanted = self.settings()
        change(wanted)
        if self.syntax is Syntax.PLUGIN:
            code = resources.files("memtrove.clients").joinpath("opencode.js").read_text("utf-8")
            text = _IN_PLUGIN.sub(lambda _: json.dumps(wanted, indent=2), code)
            return attrs.evolve(self, new=text if wanted else "")
        if wanted == self.settings():
            return self
        if self.syntax is Syntax.TOML:
            import tomlkit

            change(document := tomlkit.parse(self.new))
            text = tomlkit.dumps(document).rstrip("\n") + "\n"
        else:
            text = jsonc.changed(self.new if self.new.strip() else "{}\n", wanted)
        result = attrs.evolve(self, new="" if text.strip() in ("", "{}") else text)
        if result.settings() != wanted:
            raise self.refusal("cannot be edited safely: look for a key that is there twice")
        return result

    def refusal(self, fault: str) -> InvalidInput:
        return InvalidInput(f"{self.path} {fault}. It was left as it is: repair it, and try again.")

    def diff(self) -> str:
        """The changed lines alone, and those masked: such files hold other servers' keys."""
        old, new, name = self.old.splitlines(), self.new.splitlines(), str(self.path)
        lines = difflib.unified_diff(old, new, name, name, n=0, lineterm="")
        return secrets.masked("\n".join(lines))

    def save(self) -> None:
        """Replace the file in one step. It keeps its mode, and a link to it stays a link."""
        try:
            if self.new or self.path.is_symlink():
                text = self.new or ("" if self.syntax in (Syntax.TOML, Syntax.PLUGIN) else "{}\n")
                path = self.path.resolve()
                path.parent.mkdir(parents=True, exist_ok=True)
                with files.drafting(path) as draft:
                    draft.file.write(text.replace("\n", self.newline).encode(self.encoding))
                    if path.exists():
                        shutil.copymode(path, draft.path)
                    draft.put_in_place()
            else:
                self.path.unlink(missing_ok=True)
        except OSError as error:
            raise BackendError(f"Cannot write {self.path}: {error.strerror}.") from error
