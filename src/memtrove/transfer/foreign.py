"""Importing other tools' files.

Each is read twice. Where its first record goes depends on whether the last has another user, and
whether a record is new or changed depends on which records have left the file.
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
from memtrove.transfer.survey import Survey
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
    missing = collections.defaultdict(list)
    if changed:
        inheriting.hand_down(job, changed, homes)
    if changed or job.sync:
        for ledger in _missing(job, whole):
            missing[ledger.summary.get("checksum", "")].append(ledger)
    for survey in changed:
        former_names = [] if survey.ledger.pages else missing.get(survey.summary.get("checksum"))
        update = Update.begin(job, survey, former_names.pop(0) if former_names else None)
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
        for ledger in itertools.chain.from_iterable(missing.values()):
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
