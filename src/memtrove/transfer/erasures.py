"""What a whole store's export carries of its erasures, so that they hold after a move.

It is ids and salted hashes, as in the store itself, and no text.
"""

import bisect
import collections
import secrets
from collections.abc import Sequence

import attrs

from memtrove.engine.handle import Handle, Scope
from memtrove.engine.transaction import Transaction
from memtrove.maintenance import tombstones
from memtrove.memories import traces
from memtrove.memories.traces import Trace
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import EventKind, new_id
from memtrove.model.records import Item
from memtrove.transfer import ledger
from memtrove.transfer.job import Job
from memtrove.transfer.ledger import Ledger, Receipt

_HEX = attrs.validators.matches_re("[0-9a-f]{1,64}")


@attrs.frozen
class Message:
    """A trace. Numbers and positions are a store's own, so its place is known by an id."""

    after: str | None
    day: int
    salt: str = attrs.field(validator=_HEX)
    prints: tuple[str, str | None, str | None]


@attrs.frozen
class Erased:
    """One project's records of what must not return."""

    marks: list[int] = attrs.Factory(list)
    sources: list[str] = attrs.Factory(list)
    threads: dict[str, list[Message]] = attrs.Factory(dict)
    files: dict[str, dict[str, tuple[str, int, int, bool, str]]] = attrs.Factory(dict)
    """By path, the receipts of the records that were purged or forgotten."""
    salt: str = attrs.field(default="0", validator=_HEX)


def of_all(handle: Handle) -> dict[str, Erased]:
    kinds = tombstones.PURGED, tombstones.LEDGER, traces.KIND, traces.SOURCE
    names = {item.project for kind in kinds for item in handle.storage.items(None, kind)}
    every = {name: _of(handle.on(Scope(name, None, ()))) for name in sorted(names)}
    return {name: erased for name, erased in every.items() if erased != Erased()}


def _of(handle: Handle) -> Erased:
    project, items = handle.project, handle.storage.items
    salt = handle.item(tombstones.SALT).data.get("salt") or secrets.token_hex(16)
    files = Erased().files
    for each in ledger.all_of(handle, salt):
        stored = ledger.stored(handle, each.receipts.values())
        kept = {receipt for receipt, r in stored.items() if r.hidden != EventKind.FORGOTTEN}
        if gone := {key: (*r,) for key, r in each.receipts.items() if r not in kept}:
            files[each.origin] = gone
    pages = items(project, traces.KIND)
    members = collections.defaultdict(list)
    for record in handle.scan(handle.own(hidden=None)) if pages else ():
        if thread := record.memory.thread:
            members[traces.key_of(project, thread)].append((record.number, record.memory.id))
    threads: dict[str, list[Message]] = {}
    for page in pages:
        order = [(0, None), *reversed(members[page.key])]
        for trace in sorted(traces.held_by(page), key=lambda trace: trace.number):
            _, after = order[bisect.bisect(order, trace.number, key=lambda each: each[0]) - 1]
            message = Message(after, trace.day, trace.salt, (trace.text, trace.name, trace.id))
            threads.setdefault(page.key, []).append(message)
    marks = sorted(tombstones.marks_in(handle, project))
    sources = sorted(item.key for item in items(project, traces.SOURCE))
    return Erased(marks, sources, threads, files, salt if files else Erased().salt)


def restore(job: Job, project: str, erased: Erased) -> None:
    """Add what the project lacks. Its memories must be there already."""
    handle = job.handle_on(project)

    def decide(transaction: Transaction) -> bool:
        if marks := sorted(set(erased.marks) - tombstones.marks_in(handle, project)):
            transaction.put_item(Item(project, tombstones.PURGED, new_id(), {}), {"marks": marks})
        for item in (handle.item(traces.SOURCE, id) for id in set(erased.sources)):
            if not item.version:
                transaction.put_item(item, {})
        for key, messages in erased.threads.items():
            _restore_thread(transaction, handle.item(traces.KIND, key), messages)
        return not erased.files or _restore_files(transaction, erased)

    if not job.commit(handle, decide):
        job.notes.append(
            f"{project!r} has imported files of its own, whose hashes have another salt. "
            "What the exported store had purged from its files returns if you import those here."
        )


def _restore_thread(transaction: Transaction, item: Item, messages: Sequence[Message]) -> None:
    handle, known = transaction.handle, traces.held_by(item)
    ids = {message.after for message in messages if message.after}
    where = Filter(spaces=[Space(item.project)], ids=ids, hidden=None)
    numbers = {record.memory.id: record.number for record in handle.records(where)}
    positions = {card.number: card.position or 0 for card in handle.storage.cards(where)}
    salts, new = {trace.salt for trace in known}, []
    for count, message in enumerate(messages, 1):
        if message.salt not in salts:
            number = numbers.get(message.after or "", 0)
            between, position = number + count / (len(messages) + 1), positions.get(number, 0)
            new.append(Trace(between, position, message.day, message.salt, *message.prints))
    if new:
        transaction.put_item(item, {"traces": [list(trace) for trace in known + new]})


def _restore_files(transaction: Transaction, erased: Erased) -> bool:
    handle = transaction.handle
    item = handle.item(tombstones.SALT)
    if not item.version:
        transaction.put_item(item, {"salt": erased.salt})
    elif item.data["salt"] != erased.salt:
        return False
    for origin, receipts in erased.files.items():
        own = Ledger.load(handle, origin, erased.salt)
        if new := {key: Receipt(*r) for key, r in receipts.items() if key not in own.receipts}:
            own.add_page(transaction, new, after=0)
    return True
