"""Verbs that find and show memories."""

import itertools
from typing import Any

import attrs
import click

from memtrove.cli import options, terminal
from memtrove.cli.invocation import Invocation, memtrove
from memtrove.errors import NotFound
from memtrove.model import codec, times
from memtrove.model.memory import Memory, happened, has_expired
from memtrove.model.results import Hit, Page

_ROWS = 50
_EXCERPT = 160


@memtrove.command()
@click.argument("query", type=options.text)
@options.paging
@click.option("--mode", type=click.Choice(["hybrid", "keyword", "semantic"]), default="hybrid")
@click.option("--min-relevance", type=float, default=0.0, help="The least relevance, from 0 to 1.")
@options.filters
def search(cli: Invocation, /, query: str, **given: Any) -> None:
    """Find memories by their words and their meaning."""
    if given["mode"] != "keyword":
        cli.expect_search()
    _show_page(cli, cli.store.search(query, **given))
    cli.point_to_repository()


@memtrove.command()
@click.argument("query", type=options.text)
@options.paging
@options.domain
def recall(cli: Invocation, /, query: str, **given: Any) -> None:
    """Find notes by their words."""
    _show_page(cli, cli.store.recall(query, **given))


@memtrove.command("list")
@click.option(
    "--limit",
    "-n",
    type=click.IntRange(0, 2**31),
    metavar="N",
    help=f"The most memories; 0 for all. Default: {_ROWS} in a table, all with --json.",
)
@options.filters
@click.option("--pinned/--unpinned", default=None, help="Only those that are, or are not, pinned.")
@click.option("--forgotten", is_flag=True, help="List what restore could bring back.")
@click.option("--expired", is_flag=True, help="List what has expired.")
@click.option("--order", type=click.Choice(["newest", "oldest"]), default="newest")
def list_(cli: Invocation, /, limit: int | None, **given: Any) -> None:
    """List memories, newest first."""
    matches = cli.store.list(**given)
    most = _ROWS if limit is None and not cli.json else limit
    memories = list(itertools.islice(matches, most or None))
    rows = ((m.id, _kind(m), cli.day(happened(m)), _marked(cli, m, excerpt(m))) for m in memories)
    cli.table(memories, ["ID", "Type", "Date", "Content"], rows, empty="No memories.")
    if not cli.json and next(matches, None):
        terminal.note("There are more: list them all with --limit 0.")
    cli.point_to_repository()


@memtrove.command()
@options.filters
def entities(cli: Invocation, /, **given: Any) -> None:
    """Count the people, places, products, files and identifiers that memories name."""
    counts = cli.store.entities(**given)
    rows = ((count, name) for name, count in counts.items())
    cli.table(counts, ["Memories", "Entity"], rows, empty="No entities.")


@memtrove.command()
@click.argument("id")
def show(cli: Invocation, id: str) -> None:
    """Show one memory in full, even a forgotten one."""
    memory = cli.store.find(id)
    state = "expired" if has_expired(memory, cli.store.now()) else "live"
    try:
        cli.store.get(memory.id)
    except NotFound:
        state = "forgotten"
    if cli.json:
        terminal.document({**codec.to_json(memory), "state": state})
        return
    values = {name: cli.local(each) for name, each in attrs.asdict(memory, recurse=False).items()}
    if memory.expires_at and times.is_day(memory.expires_at):
        values["expires_at"] = f"end of {times.last_day(memory.expires_at)}"
    for name in "content", "steps", "summary":
        del values[name]
    terminal.fields({"id": memory.id, "state": state, **values, "pinned": memory.pinned or None})
    terminal.say(f"\n{memory.content}")


@memtrove.command()
@click.argument("id")
def history(cli: Invocation, id: str) -> None:
    """Show all that happened to a memory, oldest first."""
    events = cli.store.history(cli.id(id))
    rows, last = [], ""
    for event in events:
        content = event.memory.content
        detail = event.detail or (excerpt(event.memory) if content != last else "")
        rows.append((event.memory.version, event.at, event.kind, event.agent, detail))
        last = content
    cli.table(events, ["Version", "When", "Event", "Agent", "Detail"], rows, empty="No events.")


@memtrove.command()
@click.argument("query", type=options.text)
@click.option("--budget", type=int, default=2000, help="The most tokens. Default: 2000.")
@click.option("--min-relevance", type=float, help="The least relevance; 0 for any. Default: 0.3.")
@click.option("--exclude-thread", metavar="NAME", help="Leave out this conversation.")
@click.option("--profile/--no-profile", default=True, help="Give the user's profile. Default: yes.")
@options.filters
def context(cli: Invocation, /, query: str, **given: Any) -> None:
    """Write what an agent should know, as Markdown for a prompt."""
    cli.expect_search()
    pack = cli.store.context(query, **given)
    cli.report(pack, pack.text)


def excerpt(memory: Memory) -> str:
    return terminal.one_line(memory.content, _EXCERPT)


def _show_page(cli: Invocation, page: Page) -> None:
    def row(hit: Hit) -> tuple[str, ...]:
        memory = hit.memory
        figures = f"{hit.score:.2f}", f"{hit.relevance:.2f}"
        return memory.id, *figures, _kind(memory), _marked(cli, memory, hit.snippet)

    columns = ["ID", "Score", "Relevance", "Type", "Content"]
    cli.table(page, columns, map(row, page.hits), empty="Nothing found.")
    if page.next_offset is not None and not cli.json:
        terminal.note(f"There are more: go on with --offset {page.next_offset}.")


def _kind(memory: Memory) -> str:
    if not memory.steps:
        return memory.type
    return f"{memory.type} {sum(step.done for step in memory.steps)}/{len(memory.steps)}"


def _marked(cli: Invocation, memory: Memory, text: str) -> str:
    """*text*, after what a reader has to know before relying on it."""
    if memory.superseded_by:
        text = f"(superseded) {text}"
    return text if memory.project == cli.project else f"(in {memory.project}) {text}"
