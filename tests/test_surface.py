"""The public API is what the manual's reference shows."""

import importlib
import inspect
import re
import typing
from pathlib import Path

import pytest

import memtrove
from memtrove import AsyncMemoryStore, MemoryStore

REFERENCE = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
MEMBERS = [name for name in dir(MemoryStore) if not name.startswith("_")]


def test_the_reference_names_all_that_is_public():
    arguments = [*memtrove.Filters.__annotations__, *memtrove.OpenOptions.__annotations__]
    names = [*memtrove.__all__, *MEMBERS, *arguments]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", REFERENCE)] == []


def test_the_modules_have_the_names_that_the_reference_shows():
    rows = re.findall(r"^\| `(memtrove\.[\w.]+)` \|(.*)", REFERENCE, re.MULTILINE)
    assert len(rows) > 10
    for module, names in rows:
        homes = importlib.import_module(module), memtrove
        for name in re.findall(r"(?:^|[,;]) `(\w+)[`(]", names):
            assert any(hasattr(home, name) for home in homes), name


def test_the_methods_take_the_arguments_that_the_reference_shows():
    table = REFERENCE.partition("| Method |")[2].partition("\n\n")[0]
    calls = re.findall(r"`(\w+)\((.*?)\)`", table)
    assert len(calls) > 20
    for name, arguments in calls:
        takes = inspect.signature(getattr(MemoryStore, name)).parameters
        assert set(re.findall(r"(?:^|, )\**([a-z_]+)", arguments)) <= set(takes), name


@pytest.mark.parametrize("name", MEMBERS)
@pytest.mark.parametrize("cls", [MemoryStore, AsyncMemoryStore])
def test_type_hints_can_be_resolved(cls, name):
    member = getattr(cls, name)
    function = getattr(member, "fget", member)
    assert not callable(function) or "return" in typing.get_type_hints(function)
