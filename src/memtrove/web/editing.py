"""The form that adds, edits or replaces a memory. Whatever goes wrong, the typed text stays."""

import csv
import io
from collections.abc import Callable, Mapping
from datetime import tzinfo
from typing import Any, Self

import attrs
from starlette.responses import Response

from memtrove.errors import InvalidInput, MemtroveError
from memtrove.model import times
from memtrove.model.memory import Memory, Visibility
from memtrove.store import MemoryStore
from memtrove.web import changes
from memtrove.web.visit import ChangedError, Visit, beside, id_in, route, stamps, status_of

Fields = dict[str, str]

_LABELS = {
    "content": "The text",
    "type": "The type",
    "topics": "Topics",
    "domain": "The domain",
    "confidence": "Confidence",
    "expires_at": "The expiry",
    "pinned": "Pinned",
}


@attrs.frozen
class _Seen:
    """The memory as it was when the form was shown. The form carries this in hidden fields."""

    fields: Fields
    stamps: list[str]
    """Its own, and that of the memory that stands in its place, which Replace replaces too."""

    @classmethod
    def of(cls, visit: Visit, memory: Memory) -> Self:
        chain, last = {memory.id: memory}, memory
        while (id := last.superseded_by) and id not in chain:
            last = chain[id] = visit.memory(id)
        shown = [memory] if last is memory else [memory, last]
        return cls(_fields(memory, visit.store.timezone()), stamps(shown))


@route("GET", "/add")
def ask_to_add(visit: Visit) -> Response:
    blank = dict.fromkeys(_LABELS, "") | {"type": visit.param("type") or "memory"}
    return _form(visit, blank | {"confidence": "1"})


@route("POST", "/add")
def add(visit: Visit) -> Response:
    visibility = Visibility.AGENT if visit.field("private") else Visibility.PROJECT
    typed = _typed(visit)
    try:
        added = visit.writer(visibility).add(**_arguments(typed), visibility=visibility)
    except MemtroveError as error:
        return _form(visit, typed, error=error)
    return visit.done(added.disposition, "/memory", id=added.memory.id)


@route("GET", "/edit")
@route("GET", "/replace")
def ask_to_change(visit: Visit) -> Response:
    seen = _Seen.of(visit, visit.store.get(visit.param("id")))
    return _form(visit, seen.fields, seen)


@route("POST", "/edit")
def edit(visit: Visit) -> Response:
    def save(writer: MemoryStore, id: str, touched: Fields) -> Response:
        changed = _arguments(touched)
        writer.edit(id, **changed, clear_topics=changed.get("topics") == [])
        return visit.done("saved", "/memory", id=id)

    return _unless_changed(visit, save)


@route("POST", "/replace")
def replace(visit: Visit) -> Response:
    def save(writer: MemoryStore, id: str, touched: Fields) -> Response:
        if "content" not in touched:
            raise InvalidInput("content is still the same: write what is true now.")
        return visit.done("replaced", "/memory", id=writer.replace(id, touched["content"]).id)

    return _unless_changed(visit, save)


def _unless_changed(visit: Visit, save: Callable[[MemoryStore, str, Fields], Response]) -> Response:
    """Save the fields that were touched, unless someone has changed the memory meanwhile."""
    id, typed = visit.param("id"), _typed(visit)
    if id not in visit.seen:
        raise InvalidInput("The form does not say which version it was shown with.")
    seen = _Seen(_typed(visit, "was_"), visit.form.getlist("seen"))
    touched = {name: value for name, value in typed.items() if value != seen.fields[name]}
    try:
        memory = visit.store.get(id)
        writer = visit.writer(memory.visibility)
        if "content" in touched:
            touched["content"] = changes.with_line_ends(typed["content"], like=memory.content)
        return save(writer, id, touched)
    except MemtroveError as error:
        return _form(visit, typed, seen, error=error)
    except ChangedError:
        # The form again, over the latest version. Fields that were not touched follow that version.
        latest = visit.memory()
        seen, theirs = _Seen.of(visit, latest), visit.changes_since(visit.seen[id], latest)
        return _form(visit, seen.fields | touched, seen, theirs=theirs)


def _form(
    visit: Visit,
    fields: Fields,
    seen: _Seen | None = None,
    *,
    error: MemtroveError | None = None,
    theirs: changes.Difference | None = None,
) -> Response:
    errors = beside(error, _LABELS) if error else {}
    if "expires_at" in errors:  # the library's advice is for programmers
        errors["expires_at"] = "Write a day such as 2030-12-31, or leave this blank."
    return visit.show(
        "edit.html",
        status_of(error) if error else 409 if theirs else 200,
        fields=fields,
        seen=seen,
        successors=visit.readable(map(id_in, seen.stamps[1:] if seen else ())),
        private=bool(visit.field("private")),
        theirs=theirs,
        errors=errors,
    )


def _typed(visit: Visit, prefix: str = "") -> Fields:
    """Browsers drop line ends from a one-line field, which must not count as a change."""
    fields = {name: visit.field(prefix + name).replace("\n", "") for name in _LABELS}
    return fields | {"content": visit.field(f"{prefix}content")}


def _fields(memory: Memory, zone: tzinfo) -> Fields:
    """A memory as the form shows it. Topics are a row of CSV, since one may hold a comma."""
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow(memory.topics)
    quoted = '"' in row.getvalue()
    expiry = ""
    if end := memory.expires_at:
        time = times.local(end, zone).replace(tzinfo=None).isoformat(" ", "minutes")
        expiry = str(times.last_day(end)) if times.is_day(end) else time
    return {
        "content": memory.content,
        "type": memory.type,
        "topics": row.getvalue() if quoted else ", ".join(memory.topics),
        "domain": memory.domain or "",
        "confidence": f"{memory.confidence:g}",
        "expires_at": expiry,
        "pinned": "yes" if memory.pinned else "",
    }


def _arguments(fields: Mapping[str, str]) -> dict[str, Any]:
    """The fields as arguments of `add` and `edit`, which check them."""
    readers: dict[str, Any] = {
        "topics": _topics,
        "confidence": _confidence,
        "expires_at": lambda text: text.strip() or "never",
        "pinned": bool,
    }
    return {name: readers.get(name, str)(text) for name, text in fields.items()}


def _topics(text: str) -> list[str]:
    try:
        rows = list(csv.reader(text.splitlines(), skipinitialspace=True))
    except csv.Error as error:
        raise InvalidInput(f"topics cannot be read: {error}.") from None
    return [topic for row in rows for topic in row if topic.strip()]


def _confidence(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise InvalidInput("confidence must be a number from 0 to 1, such as 0.8.") from None
