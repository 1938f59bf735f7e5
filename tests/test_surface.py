"""What users may rely on is listed in surface.txt. No line ever leaves that file.

To list something new, run `python -m tests.test_surface >> tests/surface.txt`.
"""

import importlib
import inspect
import re
from pathlib import Path

import attrs
import click

import memtrove
from memtrove.agents.inbox import Inbox
from memtrove.agents.sessions import Sessions
from memtrove.agents.working_state import WorkingState
from memtrove.archivist.run import Archivist
from memtrove.cli.app import memtrove as command_line
from memtrove.integrations.tools.catalogue import TOOLS
from memtrove.memories.edits import Changes

PROMISED = set(Path(__file__).with_name("surface.txt").read_text("utf-8").splitlines())
MODULES = """
    memtrove.integrations.mcp_http memtrove.web
    memtrove memtrove.errors memtrove.protocols memtrove.testing memtrove.testing.contract
    memtrove.aio memtrove.extraction memtrove.backends.memory
    memtrove.transfer memtrove.backends.sqlite memtrove.backends.indexes
    memtrove.embedders.cross_encoder
    memtrove.embedders.onnx memtrove.embedders.langchain memtrove.integrations.mcp
    memtrove.integrations.tools memtrove.integrations.langchain memtrove.integrations.langgraph
"""
PARTS = {
    "store.sessions": Sessions,
    "store.inbox": Inbox,
    "store.working_state": WorkingState,
    "store.archivist": Archivist,
}


def surface():
    for module in map(importlib.import_module, MODULES.split()):
        for name in module.__all__:
            yield from described(f"{module.__name__}.{name}", getattr(module, name))
    for name, part in PARTS.items():
        yield from members(name, part)
    yield from (f"memtrove.MemoryStore.edit({name})" for name in Changes.__annotations__)
    yield from flags("cli", command_line)
    for name, tool in TOOLS.items():
        yield from (f"mcp {name}({argument})" for argument in tool.input_schema["properties"])
        yield from (f"mcp {name} -> {field}" for field in tool.returns)


def described(name, value):
    yield name
    if inspect.isclass(value):
        yield from members(name, value)
        value = None if attrs.has(value) else vars(value).get("__init__")
    if inspect.isroutine(value) and value.__module__.startswith("memtrove"):
        yield from arguments(name, value)


def members(name, cls):
    if name.startswith(("memtrove.testing.contract", "memtrove.backends")):
        return  # their methods are tests, or those of a protocol
    parts = cls.__mro__ if cls is memtrove.MemoryStore else [cls]
    own = {name for part in parts for name in (*vars(part), *inspect.get_annotations(part))}
    for member in own - {"model_config", "model_post_init"}:
        if not member.startswith("_"):
            yield from described(f"{name}.{member}", getattr(cls, member, None))


def arguments(name, function):
    """A positional argument is listed with its place, which callers rely on too."""
    parameters = inspect.signature(function).parameters.values()
    for place, each in enumerate(p for p in parameters if p.name not in ("self", "cls")):
        if each.kind == each.KEYWORD_ONLY:
            yield f"{name}({each.name})"
        elif each.kind != each.VAR_KEYWORD:
            yield f"{name}({place}: {each.name})"


def flags(name, command):
    yield name
    for option in (each for each in command.params if isinstance(each, click.Option)):
        yield from (f"{name} {flag}" for flag in option.opts + option.secondary_opts)
    for verb, below in getattr(command, "commands", {}).items():
        yield from flags(f"{name} {verb}", below)


def test_nothing_that_was_promised_is_gone():
    assert sorted(PROMISED - set(surface())) == []


def test_nothing_becomes_public_by_accident():
    assert sorted(set(surface()) - PROMISED) == []


def test_the_reference_names_every_module_class_and_method():
    reference = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
    methods = [name for name in dir(memtrove.MemoryStore) if not name.startswith("_")]
    names = [*MODULES.split(), *memtrove.__all__, *methods]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", reference)] == []


if __name__ == "__main__":
    print(*sorted(set(surface()) - PROMISED), sep="\n")
