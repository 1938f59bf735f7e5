"""What outlasts a purge, so that no import brings the memories back.

Our own exports are checked against the ids that were purged. Other files are checked against
their ledgers (`transfer/ledger.py`), whose hashes are salted. Neither holds any text.
"""

import hmac
import secrets
from collections.abc import Collection

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction
from memtrove.model import users
from memtrove.model.filters import digest
from memtrove.model.memory import Memory, new_id
from memtrove.model.records import Item, Record
from memtrove.model.writes import PutItem

LEDGER = "import"
SALT = "import_salt"
PURGED = "purged"
_SALTED = "import_is_salted"
"""An item that spares later purges the reading of a project's ledgers."""


def leave(transaction: Transaction, records: Collection[Record], wiped: Collection[str]) -> None:
    """Stage the tombstones of *records*. The projects in *wiped* are to keep nothing at all."""
    projects = {record.memory.project for record in records}
    for root in set(map(root_of, projects)).difference(wiped):
        marks = [mark(r.memory) for r in records if root_of(r.memory.project) == root]
        transaction.put_item(Item(root, PURGED, new_id(), {}), {"marks": marks})
    parents = set(map(users.parent_of, projects))
    for project in (projects | parents).difference(wiped):
        items = transaction.handle.storage.items
        if pages := [] if items(project, _SALTED) else items(project, LEDGER):
            transaction.put_item(Item(project, _SALTED, new_id(), {}), {})
        if unsalted := [page for page in pages if page.data["entries"]]:
            salt = salt_of(transaction, project)
            for page in unsalted:
                transaction.write(PutItem(salted_page(page, salt)))


def root_of(project: str) -> str:
    """Where a project's tombstones are kept: a user's outlast the user's project."""
    return project.partition("/users/")[0] or project


def mark(memory: Memory) -> int:
    return digest(memory.project, memory.id)


def marks_in(handle: Handle, root: str) -> set[int]:
    return {each for item in handle.storage.items(root, PURGED) for each in item.data["marks"]}


def salt_of(transaction: Transaction, project: str) -> str:
    """The salt of the project's ledgers. The first call stages one."""
    for item in transaction.handle.storage.items(project, SALT, ""):
        return str(item.data["salt"])
    salt = secrets.token_hex(16)
    transaction.put_item(Item(project, SALT, "", {}), {"salt": salt})
    return salt


def salted(digits: str, salt: str) -> str:
    return hmac.digest(salt.encode(), digits.encode(), "sha256").hex()[:32]


def salted_page(page: Item, salt: str) -> Item:
    """An earlier release wrote plain hashes, as `entries`. They become salted `receipts`."""
    if not page.data["entries"]:
        return page
    receipts = {salted(key, salt): each for key, each in page.data["entries"].items()}
    summary = dict(page.data.get("summary", {}))
    if "checksum" in summary:
        summary["checksum"] = salted(summary["checksum"], salt)
    data = {**page.data, "entries": {}, "receipts": receipts, "summary": summary}
    return attrs.evolve(page, data=data)
