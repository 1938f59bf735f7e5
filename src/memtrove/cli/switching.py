"""Verbs that turn a repository's hooks off and on."""

from memtrove.cli.invocation import Invocation, memtrove


@memtrove.command()
def off(cli: Invocation) -> None:
    """Stop the hooks from reading and capturing in this repository.

    For one run of a coding agent, start it with MEMTROVE_OFF=1 instead.
    """
    _turn(cli, off=True)


@memtrove.command()
def on(cli: Invocation) -> None:
    """Let the hooks work in this repository again."""
    _turn(cli, off=False)


def _turn(cli: Invocation, *, off: bool) -> None:
    from memtrove.clients import identity
    from memtrove.clients.switch import Switch

    project = cli.repository_project()
    for each in [project] if off else identity.possible_projects(cli.folder):
        Switch.of(each).turn(off=off)
    text = f"The hooks are {'off' if off else 'on'} for {project}."
    cli.report({"project": project, "off": off}, text)
