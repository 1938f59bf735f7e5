"""Importing other tools' files.

Each is read twice. Where its first record goes depends on whether the last has another user, and
whether a record is new or changed depends on which records have left the file.
"""

import collections
import contextlib
import os
from collections.abc import Iterable, Sequence

import attrs

from memtrove.engine.transaction import Transaction
from memtrove.errors import InvalidInput
from memtrove.model import places
from memtrove.model.batches import batched
from memtrove.model.filters import Space
from memtrove.model.memory import Memory
from memtrove.projects.users import project_of, user_of
from memtrove.transfer import readers
from memtrove.transfer.job import Job
from memtrove.transfer.ledger import Ledger
from memtrove.transfer.readers import Found, Problem, Source
from memtrove.transfer.readers.records import fingerprint
from memtrove.transfer.updating import Update

_BATCH = 500
_READING = 2
"""Raise it when the readers change, so that no file counts as unchanged."""
_RESIDENT = "import_user"


@attrs.define
class _Survey:
    """What a first look at a file shows."""

    source: Source
    ledger: Ledger | None
    summary: dict[str, object]
    """The file's checksum, and a fingerprint of the options that it is read with."""
    is_unchanged: bool = False
    count: int = 0
    prints: dict[str | None, set[str]] = attrs.Factory(lambda: collections.defaultdict(set))
    """The fingerprints of each user's records."""
    pieces: list[Memory] = attrs.Factory(list)
    """What memtrove 0.1 made of a note."""


def read_into(job: Job, whole: Source, sources: Sequence[Source]) -> None:
    surveys = [_survey(job, source) for source in sources]
    homes = _homes(job, surveys)
    missing = _missing(job, whole)
    done, total = 0, sum(survey.count for survey in surveys)
    for survey in surveys:
        if survey.is_unchanged:
            job.tally.counts["already_there"] += survey.count
            job.tally.projects |= {job.handle.project} if survey.count else set()
            done += survey.count
            job.progress(done, total)
            continue
        moved = _moved(survey, missing)
        update = _update(job, survey, homes, moved)
        for batch in batched(readers.read(job.format, job.records(survey.source)), _BATCH):
            by_user = collections.defaultdict(list)
            for each in batch:
                if isinstance(each, Problem):
                    update.note_unread(each)
                elif each.user not in homes:
                    raise InvalidInput(f"{each.source} changed while it was read: import it again.")
                else:
                    by_user[each.user].append((_at(homes[each.user], _print(job, each)), each))
            for user, found in by_user.items():
                update.take(job.handle_on(homes[user]), found)
                done += len(found)
            job.progress(done, max(done, total))
        update.finish(
            {**survey.summary, "count": survey.count}, moved, has_users=any(survey.prints)
        )
        job.tally.notes += survey.source.notes
    job.tally.notes += (
        f"{ledger.origin} is missing, and its memories were kept. "
        "To retire them, sync with an empty file in its place."
        for ledger in missing
    )


def _survey(job: Job, source: Source) -> _Survey:
    ledger = Ledger.load(job.handle, source.origin) if source.origin else None
    manner = [_READING, job.format, source.encoding, job.zone, job.handle.agent, job.types]
    summary: dict[str, object] = {"manner": fingerprint(manner)}
    with contextlib.suppress(InvalidInput):  # reading it says what is wrong
        summary["checksum"] = source.checksum()
    survey = _Survey(source, ledger, summary)
    if ledger and "checksum" in summary and not job.replace and _is_in_step(job, ledger, summary):
        return attrs.evolve(survey, is_unchanged=True, count=int(str(ledger.summary["count"])))
    results: Iterable[Found | Problem] = readers.read(job.format, job.records(source))
    if job.format == "markdown" and not (ledger and ledger.summary):
        results = list(results)
        survey.pieces = job.remnants.of(source, [e for e in results if isinstance(e, Found)])
    for each in results:
        if isinstance(each, Found):
            survey.prints[each.user].add(_print(job, each))
            survey.count += 1
            if not survey.count % (10 * _BATCH):
                job.progress(0, survey.count)
    return survey


def _is_in_step(job: Job, ledger: Ledger, summary: dict[str, object]) -> bool:
    """Whether the last import read the same bytes the same way, and none was purged since."""
    if not ledger.summary.items() >= {**summary, "is_in_step": True}.items():
        return False
    handle, ids = job.handle, {receipt.id for receipt in ledger.receipts.values()}
    counts = (
        handle.storage.count(handle.own(ids=some, hidden=None)) for some in batched(ids, 5000)
    )
    return sum(counts) == len(ids)


def _print(job: Job, found: Found) -> str:
    """Equal for a record that has not changed, whether its note is read alone or in a folder."""
    fields, metadata = found.fields, found.fields.get("metadata", {})
    if job.format == "markdown":
        metadata = metadata | {places.KEY: metadata[places.KEY]["headings"]}
        nth = fields.get("key", "").rpartition(":")[2]
        fields = fields | {"topics": None, "key": nth, "metadata": metadata}
    owner = job.handle.agent if fields.get("visibility") == "agent" else None
    return fingerprint([fields, found.created_at, owner])


def _at(project: str, print_: str) -> str:
    """A record that goes to another project now is another record."""
    return fingerprint([project, print_])


def _update(
    job: Job, survey: _Survey, homes: dict[str | None, str], moved: Ledger | None
) -> Update:
    receipts = dict(survey.ledger.receipts) if survey.ledger else {}
    if moved:  # its memories name the former file, so each is replaced
        receipts |= {f"moved {print_}": receipt for print_, receipt in moved.receipts.items()}
    pieces = {memory.id: memory for memory in survey.pieces if memory.id not in job.imported_ids}
    update = Update(job, survey.source, survey.ledger, receipts, pieces)
    if job.sync:
        update.find_gone(
            {_at(homes[u], each) for u, prints in survey.prints.items() for each in prints}
        )
    return update


def _moved(survey: _Survey, missing: list[Ledger]) -> Ledger | None:
    """Take the ledger of a missing file that this new one is a copy of."""
    if survey.ledger and not survey.ledger.pages and (checksum := survey.summary.get("checksum")):
        for at, ledger in enumerate(missing):
            if ledger.summary.get("checksum") == checksum:
                return missing.pop(at)
    return None


def _missing(job: Job, whole: Source) -> list[Ledger]:
    """The ledgers of the files that have left the folder that is synced."""
    if not (job.sync and whole.file.is_dir()):
        return []
    inside = (each for each in job.ledgers if each.origin.startswith(f"{whole.origin}{os.sep}"))
    return [ledger for ledger in inside if ledger.receipts and ledger.is_missing]


def _homes(job: Job, surveys: Sequence[_Survey]) -> dict[str | None, str]:
    """The project of each user. Only a file's only user shares the importing project."""
    project, users = job.handle.project, {user for each in surveys for user in each.prints}
    names = sorted(filter(None, users))
    apart = len(users) > 1 or any(each.source.siblings for each in surveys)
    if names and not apart:
        home = Space(project_of(names[0], project)).code
        ledgers = (each.ledger for each in surveys if each.ledger)
        apart = any(
            receipt.space == home for ledger in ledgers for receipt in ledger.receipts.values()
        )
    if names and job.format == "mem0" and [user_of(project)] != names:
        apart = _has_others(job, None if apart else names[0])
    job.tally.users |= {name: project_of(name, project) if apart else project for name in names}
    return {user: job.tally.users.get(user or "", project) for user in users}


def _has_others(job: Job, user: str | None) -> bool:
    """mem0 exports a file for each user. Note who came first (`None` for several) and compare."""
    mark = user and fingerprint(user)

    def decide(transaction: Transaction) -> bool:
        item = job.handle.item(_RESIDENT)
        if not item.version or (mark is None and item.data["user"]):
            transaction.put_item(item, {"user": mark})
        return mark is None or item.data.get("user", mark) != mark

    has_others = job.commit(job.handle, decide)
    if user and has_others:
        job.tally.notes.append(
            f"Other users' files were imported here before, so {user!r} has a project of their "
            "own. To give each user one, import the folder that holds their files."
        )
    return has_others
