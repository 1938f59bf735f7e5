"""Importing other tools' files.

Each is read twice. Where its first record goes depends on whether the last has another user, and
whether a record is new or changed depends on which records have left the file.

In a copy of a file at another path, most records are known by their text and type. Tasks, thread
members, records with an expiry and records with an id are known by a key, `import:…`. Topics that
are too long or too many go into the metadata as `more_topics`. A source's `created_at` becomes
`occurred_at`, or stays in the metadata if the record has both.
"""

import collections
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from memtrove.errors import InvalidInput
from memtrove.model.batches import batched
from memtrove.transfer import inheriting, owners, readers
from memtrove.transfer.job import Job
from memtrove.transfer.ledger import Ledger
from memtrove.transfer.readers import Problem, Source
from memtrove.transfer.readers.folder import NOTE
from memtrove.transfer.survey import Survey, key_in
from memtrove.transfer.updating import BATCH, Update


def read_into(job: Job, whole: Source, sources: Sequence[Source]) -> None:
    surveys = [Survey.of(job, source) for source in sources]
    changed = [survey for survey in surveys if not survey.is_unchanged]
    homes = owners.homes(job, changed)
    total = sum(survey.count for survey in surveys)
    done = total - sum(survey.count for survey in changed)
    if done:
        job.counts["already_there"] += done
        job.projects.add(job.handle.project)
        job.progress(done, total)
    if changed:
        inheriting.hand_down(job, changed, homes)
    missing = _missing(job, whole) if changed or job.sync else []
    renamed = _renamed(job, [survey for survey in changed if not survey.ledger.pages], missing)
    for survey in changed:
        survey.summary["root"] = whole.origin
        update = Update.begin(job, survey, renamed.get(survey))
        for batch in batched(readers.read(job.format, job.records(survey.source)), BATCH):
            by_user = collections.defaultdict(list)
            for each in batch:
                if isinstance(each, Problem):
                    update.has_unread = True
                    job.problems.append(each)
                elif each.user not in homes:
                    raise InvalidInput(f"{each.source} changed while it was read: import it again.")
                else:
                    by_user[each.user].append(each)
            for user, found in by_user.items():
                update.take(job.handle_on(homes[user]), found)
                done += len(found)
            job.progress(done, max(done, total))
        update.finish()
        job.notes += survey.source.notes
    if job.sync and whole.file.is_dir():
        taken = set(renamed.values())
        for ledger in (each for each in missing + _ignored(job, whole) if each not in taken):
            if job.format == "markdown" and NOTE.fullmatch(ledger.origin):
                source = Source(Path(ledger.origin), ledger.origin, origin=ledger.origin)
                Update.begin(job, Survey(source, ledger, {}), None).finish()
            else:
                job.notes.append(
                    f"{ledger.origin} is missing, and its memories were kept. "
                    "To retire them, sync with an empty file in its place."
                )


def _missing(job: Job, whole: Source) -> list[Ledger]:
    """The ledgers of the files that have left the imported folder, or the note's."""
    is_folder = whole.file.is_dir()
    if not (whole.origin and job.follows_changes and (is_folder or job.format == "markdown")):
        return []
    folder = f"{whole.origin if is_folder else Path(whole.origin).parent}{os.sep}"
    return [each for each in job.ledgers if each.origin.startswith(folder) and each.is_missing]


def _ignored(job: Job, whole: Source) -> list[Ledger]:
    """The ledgers of the notes that came with a folder, and that git ignores by now."""
    return [
        each
        for each in (job.ledgers if whole.ignored and job.format == "markdown" else ())
        if not whole.ignored.isdisjoint([Path(each.origin), *Path(each.origin).parents])
        and NOTE.fullmatch(each.origin)
        and each.summary.get("root", whole.origin) == whole.origin
        and not each.is_missing
    ]


def _renamed(job: Job, new: Sequence[Survey], missing: Sequence[Ledger]) -> dict[Survey, Ledger]:
    """The missing file that each new one was: its copy, or a note with half of its lines."""
    by_checksum, by_text = collections.defaultdict(list), collections.defaultdict(list)
    for ledger in missing:
        by_checksum[ledger.summary.get("checksum", "")].append(ledger)
    renamed = {}
    for survey in new:
        if copies := by_checksum.get(survey.summary.get("checksum")):
            renamed[survey] = copies.pop(0)
    for ledger in itertools.chain(*by_checksum.values()) if job.format == "markdown" else ():
        for receipt in ledger.receipts.values():
            by_text[receipt.text].append(ledger)
    taken = set(renamed.values())
    for survey in (each for each in new if by_text and each not in renamed):
        texts = (key_in(job, job.handle.project, each.text) for each in survey.prints.get(None, ()))
        # A line that several notes had tells nothing.
        shared = collections.Counter(by_text[t][0] for t in texts if len(by_text.get(t, ())) == 1)
        for ledger, count in shared.most_common(1):
            if count * 2 >= len(ledger.receipts) and ledger not in taken:
                renamed[survey] = ledger
                taken.add(ledger)
    return renamed
