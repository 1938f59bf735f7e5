"""Records that were imported before under another path, another heading or another project.

Such a record inherits the earlier receipt, if its memory was erased or has to move to its user.

A note that was renamed, or whose store or folder has moved, is known by half of its lines.
"""

import collections
import functools
from collections.abc import Mapping, Sequence

from memtrove.model.memory import EventKind
from memtrove.model.users import project_of
from memtrove.transfer import ledger
from memtrove.transfer.job import Job
from memtrove.transfer.ledger import Ledger
from memtrove.transfer.survey import Prints, Survey, key_in

_Heirs = dict[str, list[tuple[Survey, str, Prints]]]
"""For a hash that a ledger may hold, each record that it fits: its file, hash and prints."""


def hand_down(job: Job, surveys: Sequence[Survey], homes: Mapping[str | None, str]) -> None:
    """Fill in the hashes of each of *surveys*, and what it inherits."""
    heirs, movers, marks = _hashes(job, surveys, homes)

    @functools.cache
    def is_earlier_form(old: Ledger, survey: Survey) -> bool:
        """A line that two files merely share is two records."""
        own = marks[survey]
        shared = sum(key in own or each.text in own for key, each in old.receipts.items())
        return old.origin == survey.ledger.origin or shared * 2 >= len(old.receipts)

    everyones = [(old, key, each) for old in job.ledgers for key, each in old.receipts.items()]
    wanted = [each for _, key, each in everyones if key in heirs or each.text in heirs]
    stored = ledger.stored(job.handle, wanted)
    # Only a file without users is ever in step.
    for_all = {each.id for old, _, each in everyones if old.summary.get("is_in_step")}
    for old, key, receipt in everyones:
        for survey, heir, prints in movers.get(key, ()):
            is_theirs = prints.names_its_user or receipt.id not in for_all
            if receipt.is_own and is_theirs and is_earlier_form(old, survey):
                survey.inherited[heir] = receipt
        if receipt in stored and stored[receipt].hidden != EventKind.FORGOTTEN:
            continue
        for survey, heir, _ in heirs.get(key, ()):
            if job.format != "markdown" or old.is_missing or is_earlier_form(old, survey):
                survey.inherited[heir] = receipt
        for survey, heir, _ in heirs.get(receipt.text, ()):
            if key not in marks[survey] and is_earlier_form(old, survey):
                survey.inherited[heir] = receipt


def _hashes(
    job: Job, surveys: Sequence[Survey], homes: Mapping[str | None, str]
) -> tuple[_Heirs, _Heirs, dict[Survey, set[str]]]:
    """Those of the new records in their project, those in another, and all of each file's."""
    heirs: _Heirs = collections.defaultdict(list)
    movers: _Heirs = collections.defaultdict(list)
    marks: dict[Survey, set[str]] = {survey: set() for survey in surveys}
    project = job.handle.project
    for survey in surveys:
        shared = {prints.whole for prints in survey.prints.get(None, ())}
        for user, prints in ((u, p) for u, each in survey.prints.items() for p in each):
            home = homes[user]
            key = key_in(job, home, prints.whole)
            here = {key, key_in(job, home, prints.text), key_in(job, home, prints.former)}
            others = {project} if prints.former not in shared else set()
            others |= {project_of(prints.former_user, project)} if prints.former_user else set()
            prints_there = {prints.whole, prints.former}
            there = {key_in(job, each, p) for each in others - {home} for p in prints_there}
            marks[survey] |= here | there
            survey.hashes.add(key)
            if key not in survey.ledger.receipts:
                for mark in here | there:
                    (heirs if mark in here else movers)[mark].append((survey, key, prints))
    return heirs, movers, marks
