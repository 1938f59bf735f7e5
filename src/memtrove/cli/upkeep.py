"""Verbs that look after a store."""

import attrs
import click

from memtrove.cli import terminal, vectors
from memtrove.cli.invocation import Invocation, memtrove


@memtrove.command()
def stats(cli: Invocation) -> None:
    """Count the memories that you can see."""
    counts = cli.store.stats()
    if cli.json:
        terminal.document(counts)
        return
    by_type = [f"{type} {count}" for type, count in counts.by_type.items()]
    values = {"by_type": by_type, "embedder": counts.embedder or "none"}
    terminal.fields({"project": cli.project, **attrs.asdict(counts), **values})


@memtrove.command()
def audit(cli: Invocation) -> None:
    """List what deserves a look, and change nothing."""
    with terminal.progress("Auditing"):
        findings = cli.store.archivist.audit()
    rows = []
    for finding in findings:
        first, *others = finding.memory_ids or [""]
        advice = f"With {', '.join(others)}. {finding.message}" if others else finding.message
        rows.append((first, finding.kind, advice))
    cli.table(findings, ["ID", "Finding", "Advice"], rows, empty="Nothing to look at.")


@memtrove.command()
@click.option("--dry-run", is_flag=True, help="Only say what would be done.")
def archivist(cli: Invocation, dry_run: bool) -> None:
    """Retire the expired, merge duplicates, promote what is used."""
    with terminal.progress("Tidying"):
        report = cli.store.archivist.run(dry_run=dry_run)
    rows = [
        *((id, "retired") for id in report.retired),
        *((id, f"merged into {kept}") for kept, *others in report.merged for id in others),
        *((id, "promoted to doc") for id in report.promoted),
    ]
    cli.table(report, ["ID", "Would be" if dry_run else "Was"], rows, empty="Nothing to tidy.")


@memtrove.command()
@click.option("--language", metavar="NAME", help="Stem words as this language does.")
def reindex(cli: Invocation, language: str | None) -> None:
    """Rebuild the whole store's indexes.

    With --embedder NAME, the store changes to that model.
    """
    cli.refuse_narrowing("reindex works on the whole store, and `language` on one project")
    model = None
    if cli.embedder.lower() not in ("auto", "none"):
        model, cli.embedder = cli.embedder, "none"  # a store refuses to open with another model
    with terminal.progress("Reindexing") as bar, vectors.watching(bar) as following:
        cli.store.reindex(model, language=language, progress=bar, vector_progress=following)
    counts = cli.store.stats()
    text = f"reindexed in {counts.language}, with embedder {counts.embedder or 'none'}"
    cli.report(counts, text)


@memtrove.command()
@click.argument("folder")
def backup(cli: Invocation, folder: str) -> None:
    """Copy a whole folder store into a new folder."""
    cli.refuse_narrowing("backup copies the whole store, and `export` one project")
    with terminal.progress("Copying"):
        path = cli.store.backup(folder)
    cli.report({"path": str(path)}, f"copied to {path}")
