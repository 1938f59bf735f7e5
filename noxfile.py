"""The project's checks. `nox` lints and tests; `nox --list` names the other sessions."""

import nox

nox.options.sessions = ["lint", "tests"]

PROJECT = "--editable", ".[test,hnsw]"


@nox.session
def lint(session):
    """Check style, types and the direction of imports."""
    session.install(*PROJECT, "ruff", "mypy", "import-linter", "types-PyYAML")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")


@nox.session
def tests(session):
    """Run the tests. Those on PostgreSQL skip unless MEMTROVE_TEST_POSTGRES names a server."""
    session.install(*PROJECT)
    session.run("python", "-m", "pytest", *session.posargs)


@nox.session
def postgres(session):
    """Run the tests with a throwaway PostgreSQL server, or MEMTROVE_TEST_POSTGRES's."""
    session.install(*PROJECT)
    session.run("python", "-m", "tests.postgres_server", "python", "-m", "pytest", *session.posargs)


@nox.session
def stress(session):
    """Kill writers at random, and check that no acknowledged write is lost."""
    session.install(*PROJECT)
    session.run("python", "-m", "benchmarks.stress", *session.posargs)
