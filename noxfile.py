"""The project's checks. `nox` lints and tests; `nox --list` names the other sessions."""

import shutil
import sys
import tempfile
from pathlib import Path

import nox

nox.options.sessions = ["lint", "tests"]

PROJECT = "--editable", ".[test,hnsw]"


@nox.session
def lint(session):
    """Check style, types and the direction of imports."""
    session.install(
        *PROJECT, "ruff", "mypy", "import-linter", "types-PyYAML", "types-python-dateutil"
    )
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
def clients(session):
    """Run real coding agents against a mock model. Needs Linux, npm, git, unshare and ip."""
    session.install(*PROJECT)
    folder = Path(session.create_tmp()).resolve()
    packages = "@anthropic-ai/claude-code", "@openai/codex", "@google/gemini-cli", "opencode-ai"
    session.run("npm", "install", "--ignore-scripts", "--prefix", folder, *packages, external=True)
    session.run("memtrove", "--store", "memory://", "add", "This fetches the model.")
    isolated = "unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && "$@"', "sh"
    trial = "python", "-m", "tests.clients.real", folder / "node_modules", *session.posargs
    session.run(*isolated, *trial, external=True)


@nox.session
def stress(session):
    """Kill writers at random, and check that no acknowledged write is lost."""
    session.install(*PROJECT)
    session.run("python", "-m", "benchmarks.stress", *session.posargs)


@nox.session
def bench(session):
    """Measure speed beside the peers, on the chats in the files that are given."""
    session.install(*PROJECT, "matplotlib")
    peers = _environment(session, "peers", sys.executable, "-r", "benchmarks/speed/peers.txt")
    session.run("python", "-m", "benchmarks.speed", *session.posargs, "--peers", peers)


@nox.session
def bench_postgres(session):
    """Measure speed on PostgreSQL beside bare pgvector. It finds a server as `postgres` does."""
    session.install(*PROJECT, "pgvector")
    session.run("python", "-m", "benchmarks.postgres", *session.posargs)


@nox.session
def release(session):
    """Install as users do, outside the checkout, and run the main job each time."""
    session.install("build", "uv")
    root, dist = Path.cwd(), Path(session.create_tmp()).resolve() / "dist"
    shutil.rmtree(dist, ignore_errors=True)
    session.run("python", "-m", "build", "--outdir", dist, silent=True)
    (wheel,), (sdist,) = dist.glob("*.whl"), dist.glob("*.tar.gz")
    no_compiler = "--only-binary", ":all:"

    def attempt(source, extra="", *options, python="3.11", offline=False):
        wanted = f"memtrove[{extra}] @ {source}"
        program = _environment(session, "trial", python, wanted, *options)
        home = program.parents[1]
        env = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(home / "no-models")} if offline else {}
        with session.chdir(home):
            arguments = [*extra.split(","), *["offline"] * offline]
            session.run(program, root / "tests/installed.py", *arguments, env=env, external=True)

    for source in (wheel.as_uri(), sdist.as_uri(), f"git+{root.as_uri()}"):
        attempt(source, "cli,semantic")
    attempt(wheel.as_uri(), "", *no_compiler)
    for extra in ("anthropic", "cli", "langchain", "mcp", "postgres", "semantic", "ui"):
        attempt(wheel.as_uri(), extra, *no_compiler)
    attempt(wheel.as_uri(), "hnsw")
    attempt(wheel.as_uri(), "semantic", offline=True)
    for python in ("3.12", "3.13"):
        attempt(wheel.as_uri(), "all", python=python)
    session.notify("lowest", posargs=[])


@nox.session
def lowest(session):
    """Run the main job and the tests with the oldest version that we declare of each dependency."""
    session.install("uv")
    root, pins = Path.cwd(), Path(session.create_tmp()).resolve() / "lowest.txt"
    pins.unlink(missing_ok=True)  # or uv would keep its versions
    compile = "uv", "pip", "compile", "pyproject.toml", "--extra", "all", "--no-deps"
    oldest = "--resolution", "lowest-direct", "--python-version", "3.11"
    session.run(*compile, *oldest, "--output-file", pins, silent=True)
    project = ".[test,hnsw]", "--reinstall-package", "memtrove"  # not a build from uv's cache
    prebuilt = "langgraph-prebuilt==1.0.7"  # Later ones need a newer langgraph than they declare.
    program = _environment(session, "trial", "3.11", *project, prebuilt, "--constraint", pins)
    with session.chdir(program.parents[1]):
        session.run(program, root / "tests/installed.py", "all", external=True)
    env = {"TMPDIR": tempfile.gettempdir()}  # nox's own lies in this repository
    session.run(program, "-m", "pytest", *session.posargs, env=env, external=True)


def _environment(session, name, python, *requirements):
    """The Python of a new virtual environment that holds *requirements*."""
    session.install("uv")
    folder = Path(session.create_tmp()).resolve() / name
    shutil.rmtree(folder, ignore_errors=True)
    session.run("uv", "venv", "--quiet", "--python", python, folder)
    session.run("uv", "pip", "install", "--quiet", "--python", folder, *requirements)
    return Path(shutil.which("python", path=folder / "bin") or folder / "Scripts" / "python.exe")
