"""Whose project each record goes to, and moving there what an earlier import put elsewhere."""

import functools
from collections.abc import Mapping, Sequence

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction
from memtrove.errors import InvalidInput
from memtrove.memories.succession import Succession
from memtrove.model.checks import shown
from memtrove.model.filters import Filter, Space
from memtrove.model.records import Record
from memtrove.model.users import project_of
from memtrove.model.writes import Erase, Log
from memtrove.transfer import repeats
from memtrove.transfer.job import Job
from memtrove.transfer.ledger import Receipt
from memtrove.transfer.readers import Found
from memtrove.transfer.survey import Survey


def homes(job: Job, surveys: Sequence[Survey]) -> dict[str | None, str]:
    """The project of each user, and under `None` that of the records that name none.

    A person always has their own. An account, an agent or a project has one if it is not alone.
    """
    project, is_chat = job.handle.project, job.format == "claude"
    users = {user for survey in surveys for user in survey.prints}
    names = sorted(filter(None, users))
    people = {user for survey in surveys for user in survey.people}
    if is_chat and len(names) > 1:
        people.update(names)
        if None in users:
            raise InvalidInput(
                "The export holds several accounts, and a conversation that names none, so it "
                "could be anyone's: export it again, or take that conversation out."
            )
    parent, _, segment = project.rpartition("/users/")
    if parent and "/" not in segment:
        for name in sorted(people):
            if project_of(name, parent) != project:
                raise InvalidInput(
                    f"The file holds memories of the user {shown(name)}, and {project!r} is "
                    f"another user's project: import it into {parent!r}."
                )
        apart = False
    elif people or len(names) != 1:
        apart = True
    else:
        has_company = len(users) > 1 or any(survey.source.siblings for survey in surveys)
        own = job.handle_on(project_of(names[0], project))
        apart = (has_company and not is_chat) or bool(own.records(own.own(hidden=None), limit=1))
    job.users |= {name: project_of(name, project) if apart else project for name in names}
    alone = job.users[names[0]] if is_chat and names else project
    return {user: job.users[user] if user else alone for user in users}


def bring_home(
    job: Job, home: Handle, batch: Mapping[str, Found], inherited: Mapping[str, Receipt]
) -> dict[str, Receipt]:
    """Move the memories of *batch* that lie in another project. Returns *inherited* as it is then.

    They keep their ids and history, and no copy stays behind where others could read it.
    """
    named = {key: found for key, found in batch.items() if found.names_its_user}

    def decide(transaction: Transaction) -> tuple[dict[str, Receipt], int]:
        ids = {receipt.id for receipt in inherited.values()}
        anywhere = home.records(Filter(spaces=None, ids=ids, hidden=None)) if ids else []
        stored = {(each.memory.id, Space.of(each.memory).code): each for each in anywhere}
        alive = {id for id, _ in stored}
        spaces = {space.owner: space.code for space in home.spaces}
        receipts: dict[str, Receipt] = {}
        strays: dict[str, Record] = {}
        for earlier in named, {key: f.formerly for key, f in named.items() if f.formerly}:
            strays |= {k: known.record for k, known in repeats.among(job.handle, earlier).items()}
        for key, receipt in inherited.items():
            codes = (*spaces.values(), receipt.space)
            record = next(filter(None, (stored.get((receipt.id, code)) for code in codes)), None)
            if record and Space.of(record.memory).owner in spaces:
                receipts[key] = receipt._replace(space=spaces[Space.of(record.memory).owner])
                if record.memory.project != home.project:
                    strays[key] = record
            elif receipt.id not in alive:  # or else another user with the same record has it now
                receipts[key] = receipt
        for key, draft in repeats.drafted(home, {key: batch[key] for key in strays}).items():
            if isinstance(draft, repeats.Draft) and draft.known:  # the user has a copy already
                del strays[key]
                receipts.pop(key, None)
        olds = list({each.memory.id: each for each in strays.values()}.values())
        # What was superseded stays with its successor, or it would be current again.
        succession = Succession.of(job.handle, olds, transaction.now)
        olds = [each for each in olds if succession.is_current(each.memory)]
        for old in sorted(olds, key=lambda each: each.number):
            rehome = functools.partial(attrs.evolve, project=home.project)
            transaction.stage(attrs.evolve(old, memory=rehome(old.memory), number=0), None)
            transaction.write(Erase(old))
            for event in home.storage.history(old):
                transaction.write(Log(attrs.evolve(event, memory=rehome(event.memory))))
        return receipts, len(olds)

    receipts, moved = job.commit(home, decide)
    job.counts["moved"] += moved
    return receipts
