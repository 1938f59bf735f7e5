"""Makes the sample store of the current format: `python -m tests.formats.make`.

Run it once for each new format. The samples of released formats are never made again.
"""

import json
import shutil
from datetime import datetime
from pathlib import Path

import attrs

from memtrove import MemoryStore
from memtrove.backends.sqlite import schema
from memtrove.testing import FakeClock, HashEmbedder

HERE = Path(__file__).parent
HANDLES = (("atlas", "planner"), ("atlas", "reviewer"), ("beacon", "planner"))


def opened(folder, clock, **options):
    project, agent = HANDLES[0]
    embedder = HashEmbedder(16)
    return MemoryStore.open(
        folder, project=project, agent=agent, embedder=embedder, clock=clock, **options
    )


def populate(store, clock):
    """Uses every feature that leaves something on disk. Returns the sessions' ids."""
    reviewer = store.view(agent="reviewer")
    for type in sorted(store.types.keys() - {"procedure"}):
        store.add(f"A sample of the type {type}", type=type, topics="samples")
    store.add(
        "Invoices go out from 東京 on the first, café or not",
        topics=["billing", "tax"],
        macro_topics="money",
        domain="acme/billing/tax",
        confidence=0.8,
        author="finance",
        occurred_at="2024-11-05T09:30:00+01:00",
        expires_at="2030-01-01",
        pinned=True,
        metadata={"n": 1, "x": 1.5, "yes": True, "none": None, "in": {"list": [1, "ü"]}},
    )
    store.add("\n\n".join(f"Paragraph {n}. " + "It goes on. " * 60 for n in range(3)), type="doc")
    store.add_many({"content": f"Turn {n}", "type": "message", "thread": "chat"} for n in range(3))
    for view in (store, reviewer):
        view.add(f"A private thought of the {view.agent}", visibility="agent", key="thought")
    store.view(project="beacon").add("Beacon has a login of its own")
    store.add("Gone by tomorrow", expires_at="2025-01-01")
    store.forget(store.add("Forgotten for good").memory.id)
    store.restore(store.forget(store.add("Forgotten and restored").memory.id).id)
    store.purge(store.add("Purged").memory.id)
    for text in ("Deploy on Fridays", "Deploy on Fridays ", "Deploy on Fridays."):
        store.add(text)
    for port in (5433, 5434):
        store.add(f"The port is {port}", key="port")
    old = store.add("A login lasts 30 minutes").memory
    new = store.add("A login lasts 45 minutes", supersedes=old.id).memory
    store.flush()  # what follows is in the log, and not yet in the indexes' snapshots

    clock.advance(days=2)
    task = store.add("Ship login\n- [ ] callback\n- [ ] tests", type="task", topics="auth").memory
    store.edit(task.id, toggle=[0], set_status="active", set_summary="Half done", output="Use PKCE")
    store.edit(task.id, signal="reviewer")
    for view, verdict in ((store, "used"), (reviewer, "used"), (store, "irrelevant")):
        view.feedback(new.id, verdict)
    store.feedback(old.id, "stale")
    store.archivist.run()
    store.archivist.consolidate([old.id, new.id], "Logins have become longer")
    store.add("Short-lived", ephemeral=True)
    store.working_state.write("Next: the tests", ttl_days=30)
    done, going = (store.sessions.activate(task) for task in ("Fix login", "Write docs"))
    store.sessions.remember(session_id=done.id, scope=done.scope, content="It works", type="result")
    store.feedback(task.id, "used", session_id=going.id)
    done.commit("success", verified=True, steps=["Find it", "Fix it"])
    return [done.id, going.id]


def read_back(store, sessions):
    """All that the store holds, as JSON data."""
    whole = {
        "types": store.types,
        "sessions": [[each.task, each.closed] for each in map(store.sessions.get, sessions)],
    }
    for project, agent in HANDLES:
        view = store.view(project=project, agent=agent)
        memories = [*view.list(), *view.list(forgotten=True)]
        whole[f"{project} {agent}"] = {
            "memories": memories,
            "history": [[_brief(event) for event in view.history(each.id)] for each in memories],
            "stats": view.stats(),
            "inbox": view.inbox.list(),
            "working state": view.working_state.read(),
        }
    return json.loads(json.dumps(whole, default=_plain))


def _brief(event):
    return attrs.asdict(event) | {"memory": [event.memory.version, event.memory.content[:40]]}


def _plain(value):
    return value.isoformat() if isinstance(value, datetime) else attrs.asdict(value)


def make(folder):
    clock = FakeClock()
    folder.mkdir()
    with opened(folder / "store", clock, types={"recipe": 10}) as store:
        sessions = populate(store, clock)
        expected = {"now": clock().isoformat(), "sessions": sessions}
        expected["holds"] = read_back(store, sessions)
    for lock in (*folder.rglob("*.lock"), *folder.rglob("*.next")):
        lock.unlink()
    text = json.dumps(expected, ensure_ascii=False, separators=(",", ":"))
    (folder / "expected.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    target = HERE / f"format-{len(schema.MIGRATIONS)}"
    shutil.rmtree(target, ignore_errors=True)
    make(target)
