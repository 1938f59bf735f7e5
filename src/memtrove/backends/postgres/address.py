"""Reads a database URL. Nothing here repeats it, or any part of it: it may hold a password."""

import contextlib
import re
from urllib.parse import unquote

import attrs
import psycopg
from psycopg.conninfo import conninfo_to_dict

from memtrove.errors import InvalidInput

_SCHEMA = re.compile(r"(?!pg_)[a-z_][a-z0-9_]{0,62}")
_CLEAR_CREDENTIALS = re.compile(r"([^@/?]*@)?[^@]*")
_PORTS = re.compile(r"[0-9,]*")


@attrs.frozen
class Address:
    """Where a store is."""

    schema: str
    """Safe to put between double quotes."""
    parameters: dict[str, str] = attrs.field(repr=False)


def parse(location: str) -> Address:
    rest = location.partition("://")[2]
    base, _, query = rest.partition("?")
    pairs = [pair for pair in query.split("&") if pair]
    schemas = [unquote(pair.partition("=")[2]) for pair in pairs if pair.startswith("schema=")]
    others = "&".join(pair for pair in pairs if not pair.startswith("schema="))
    parameters = _parameters(f"postgresql://{base}?{others}")
    if parameters is None or not _CLEAR_CREDENTIALS.fullmatch(rest) or _is_misread(parameters):
        raise InvalidInput(
            "location is not a valid PostgreSQL URL. Write postgresql://USER:PASSWORD@HOST:PORT/"
            "DATABASE?NAME=VALUE with libpq's parameters or schema, and percent-encode any space "
            "or @ / ? & = % inside a part."
        )
    schema = schemas[-1] if schemas else "memtrove"
    if not _SCHEMA.fullmatch(schema):
        raise InvalidInput(
            "location has a schema that is not a plain name: use up to 63 lower-case letters, "
            "digits and underscores, not starting with a digit or pg_."
        )
    return Address(schema, parameters)


def _parameters(url: str) -> dict[str, str] | None:
    """libpq's complaint quotes the URL, so it must not even be an error's context."""
    with contextlib.suppress(psycopg.Error, UnicodeError):
        return {name: str(value) for name, value in conninfo_to_dict(url).items()}
    return None


def _is_misread(parameters: dict[str, str]) -> bool:
    """Whether a slip may have put the password into a part that error messages quote."""
    quoted = (value for name, value in parameters.items() if not name.endswith("password"))
    return not _PORTS.fullmatch(parameters.get("port", "")) or any(
        "password=" in value.lower() for value in quoted
    )
