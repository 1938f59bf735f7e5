"""A first look at a file: whose records it holds, and the hashes that they are known by."""

import collections
import contextlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import attrs

from memtrove import checklist
from memtrove.engine import labels
from memtrove.errors import InvalidInput
from memtrove.maintenance.tombstones import salted
from memtrove.model import places
from memtrove.model.memory import Memory
from memtrove.transfer import readers
from memtrove.transfer.job import Job
from memtrove.transfer.ledger import Ledger, Receipt
from memtrove.transfer.readers import Found, Problem, Source
from memtrove.transfer.readers.records import DERIVED_KEY, fingerprint
from memtrove.transfer.repeats import as_added

_READING = 4
"""Raise it when the readers change, so that no file counts as unchanged."""


class Prints(NamedTuple):
    """A record's fingerprints. Ledgers hold them, so the way they are made never changes."""

    whole: str
    text: str
    former: str
    """The whole record, as an earlier release read it."""
    former_user: str | None
    names_its_user: bool

    @classmethod
    def of(cls, job: Job, found: Found) -> Self:
        fields, former = found.fields, found.formerly
        owner = job.handle.agent if fields.get("visibility") == "agent" else None
        key = fields.get("key", DERIVED_KEY)
        text = [checklist.unchecked(fields["content"]), fields.get("thread")]
        if job.format in readers.CHATS:
            text = [key]
        elif not key.startswith(DERIVED_KEY):
            text.append(key)
        whole = _whole(job, found, owner)
        earlier = _whole(job, former, owner) if former else whole
        former_user = former.user if former else None
        return cls(whole, fingerprint([text, owner]), earlier, former_user, found.names_its_user)


@attrs.define(eq=False)
class Survey:
    """What is known of a file before any of it is stored."""

    source: Source
    ledger: Ledger
    summary: dict[str, Any]
    """The file's checksum, and a fingerprint of the options that it is read with."""
    is_unchanged: bool = False
    count: int = 0
    prints: dict[str | None, set[Prints]] = attrs.Factory(lambda: collections.defaultdict(set))
    """Those of each user's records."""
    people: set[str] = attrs.Factory(set)
    """The users that are known to be people."""
    pieces: list[Memory] = attrs.Factory(list)
    """What memtrove 0.1 made of a note."""
    outdated: list[Receipt] = attrs.Factory(list)
    """For a note without a ledger, the memories of lines that an earlier copy of it had."""
    hashes: set[str] = attrs.Factory(set)
    """What its ledger calls its records, once their projects are known."""
    inherited: dict[str, Receipt] = attrs.Factory(dict)
    """The receipts that its records have under other hashes or paths. See `inheriting`."""

    @classmethod
    def of(cls, job: Job, source: Source) -> Self:
        ledger = Ledger.load(job.handle, source.origin or "", job.salt)
        manner = [_READING, job.format, source.encoding, job.zone, job.handle.agent, job.types]
        survey = cls(source, ledger, {"manner": fingerprint(manner)})
        with contextlib.suppress(InvalidInput):  # reading it says what is wrong
            survey.summary["checksum"] = salted(source.checksum(), job.salt)
            is_same = ledger.summary.items() >= {**survey.summary, "is_in_step": True}.items()
            if is_same and not (job.replace or job.restore_purged):
                return attrs.evolve(survey, is_unchanged=True, count=ledger.summary["count"])
        results: Iterable[Found | Problem] = readers.read(job.format, job.records(source))
        if job.format == "markdown" and not (source.origin and ledger.summary):
            results = list(results)
            found = [each for each in results if isinstance(each, Found)]
            survey.pieces = job.remnants.of(source, found)
            survey.outdated = _outdated(job, source, found)
        for each in results:
            if isinstance(each, Found):
                survey.prints[each.user].add(Prints.of(job, each))
                survey.people.update([each.user] if each.user and each.is_person else [])
                survey.count += 1
                if not survey.count % 5000:
                    job.progress(0, survey.count)
        return survey


def key_in(job: Job, project: str, print_: str) -> str:
    """What a ledger calls a fingerprint. A record that goes to another project is another."""
    return salted(fingerprint([project, print_]), job.salt)


def _outdated(job: Job, source: Source, found: Sequence[Found]) -> list[Receipt]:
    """After the store or the folder has moved, a note is known by its name and half its lines."""
    handle, texts = job.handle, {each.fields["content"] for each in found}
    name = labels.leaves({places.KEY: {"file": source.label}})
    where = handle.own(labels=handle.label(labels.By.METADATA, *name))
    orphans = [
        as_added(handle, record)
        for record in handle.records(where)
        if not job.holders.get(record.memory.id)
    ]
    left = [Receipt.of(memory) for memory in orphans if memory.content not in texts]
    return left if len(left) * 2 <= len(orphans) else []


def _whole(job: Job, found: Found, owner: str | None) -> str:
    """Equal for a record that has not changed, whether its note is read alone or in a folder."""
    fields, metadata = found.fields, found.fields.get("metadata", {})
    if job.format == "markdown":
        metadata = metadata | {places.KEY: metadata[places.KEY]["headings"]}
        nth = fields.get("key", "").rpartition(":")[2]
        fields = fields | {"topics": None, "key": nth, "metadata": metadata}
    return fingerprint([fields, found.created_at, owner])
