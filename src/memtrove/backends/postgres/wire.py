"""Statements to the server and their rows back, any number of them in one round trip.

psycopg's cursors and pipelines take longer than the server takes over a small query. So this
speaks to libpq itself, and leaves the waiting and the conversion of values to psycopg.
"""

import functools
import re
import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import psycopg
from psycopg import errors, generators, pq
from psycopg.abc import PQGen
from psycopg.adapt import Dumper, PyFormat, Transformer
from psycopg.pq.abc import PGconn, PGresult
from psycopg.types.numeric import Int8BinaryDumper

from memtrove.model.records import Vectors

Row = tuple[Any, ...]

MOST_PREPARED = 200

_PLACEHOLDER = re.compile(r"%\((\w+)\)([sb])")
_REAL = psycopg.postgres.types["float4"]

_Types = tuple[int, ...] | None
_Names = dict[tuple[bytes, _Types], bytes]
_Bound = tuple[bytes, Sequence[Any], _Types, list[pq.Format] | None]


class Statement(NamedTuple):
    """SQL with psycopg's named placeholders, and their values."""

    text: str
    values: Mapping[str, object] = {}


def integers(values: Iterable[int]) -> str:
    """A `bigint[]` as text, which is many times quicker than having a list adapted."""
    return f"{{{','.join(map(str, values))}}}"


class Reals(bytes):
    """A flat `real[]` in the server's own form. The server can cast it to `vector`."""

    @classmethod
    def of(cls, values: Vectors) -> Self:
        cells = np.empty(values.size, [("bytes", ">i4"), ("value", ">f4")])
        cells["bytes"], cells["value"] = 4, values.ravel()
        return cls(struct.pack(">5i", 1, 0, _REAL.oid, values.size, 1) + cells.tobytes())


class _RealsDumper(Dumper):
    format = pq.Format.BINARY
    oid = _REAL.array_oid

    def dump(self, obj: Reals) -> bytes:
        return obj


class Wire:
    """Sends statements over *raw*, which it sets up for that."""

    def __init__(self, raw: psycopg.Connection[Row]) -> None:
        raw.adapters.register_dumper(int, Int8BinaryDumper)
        raw.adapters.register_dumper(Reals, _RealsDumper)
        self._raw, self._transformer = raw, Transformer(raw)
        self.prepares = False
        """Whether statements may be kept in the session, so that each is planned only once."""
        self._names: _Names = {}
        self._named = 0
        """How many the session may hold: a statement that failed may have been prepared too."""

    def exchange(self, statements: Sequence[Statement]) -> list[PGresult]:
        """A result for each statement. Outside a transaction, they make up one together."""
        if self._named > MOST_PREPARED:
            self._raw.execute("DEALLOCATE ALL", prepare=False)
            self._names, self._named = {}, 0
        pgconn, new, places = self._raw.pgconn, _Names(), []
        bound = list(map(self._bound, statements))  # This may fail, and nothing is sent then.
        pgconn.enter_pipeline_mode()
        for place, (text, values, types, formats) in enumerate(bound):
            if not self.prepares:
                pgconn.send_query_params(text, values, types, formats, pq.Format.BINARY)
            else:
                if not (name := self._names.get((text, types)) or new.get((text, types))):
                    self._named += 1
                    name = new[text, types] = b"memtrove_%d" % self._named
                    pgconn.send_prepare(name, text, types)
                pgconn.send_query_prepared(name, values, formats, pq.Format.BINARY)
            places.append(place + len(new))  # Preparing has a result too.
        pgconn.pipeline_sync()
        results = self._raw.wait(_results(pgconn))
        self._names |= new
        return [results[place] for place in places]

    def rows(self, result: PGresult) -> list[Row]:
        self._transformer.set_pgresult(result)
        rows = self._transformer.load_rows(0, result.ntuples, tuple)
        self._transformer.set_pgresult(None)  # An idle connection holds no memory's text.
        return rows

    def _bound(self, statement: Statement) -> _Bound:
        text, names, formats = _numbered(statement.text)
        transformer = self._transformer
        values = transformer.dump_sequence([statement.values[name] for name in names], formats)
        return text, values, transformer.types, transformer.formats


@functools.lru_cache(maxsize=MOST_PREPARED)
def _numbered(text: str) -> tuple[bytes, list[str], list[PyFormat]]:
    """*text* with `$1` and so on, and the name and format of each of those."""
    formats = dict(_PLACEHOLDER.findall(text))
    names = list(formats)
    numbered = _PLACEHOLDER.sub(lambda found: f"${names.index(found[1]) + 1}", text)
    return numbered.encode(), names, list(map(PyFormat, formats.values()))


def _results(pgconn: PGconn) -> PQGen[list[PGresult]]:
    """Send the pipeline and read it to its end. Raises the first error in it."""
    results: list[PGresult] = []
    try:
        yield from generators.send(pgconn)
        while True:
            if (result := (yield from generators.fetch(pgconn))) is None:
                if pgconn.status == pq.ConnStatus.BAD:
                    raise errors.OperationalError(pq.error_message(pgconn))
            elif result.status == pq.ExecStatus.PIPELINE_SYNC:
                break
            else:
                results.append(result)
    except errors.OperationalError:
        _raise_any(results)  # A server that hangs up says why first.
        raise
    pgconn.exit_pipeline_mode()
    _raise_any(results)
    return results


def _raise_any(results: list[PGresult]) -> None:
    for result in results:
        if result.status == pq.ExecStatus.FATAL_ERROR:
            raise errors.error_from_result(result)
