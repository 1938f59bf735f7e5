"""Before Python 3.11.5, `(?:…)*+` keeps what a failed round has read. `(?>…)*+` does not.

Debian 12 has such a Python. There the first form gives wrong matches, and can give endless ones.
"""

import importlib
import pkgutil
import re
from re import _parser

import pytest

import memtrove
from memtrove.text import patterns


def repeats_a_plain_group_possessively(part):
    if isinstance(part, tuple) and part and part[0] is _parser.POSSESSIVE_REPEAT:
        (kind, _), *more = part[1][2]
        if more or str(kind) not in ("ATOMIC_GROUP", "IN", "LITERAL", "NOT_LITERAL", "ANY"):
            return True
    is_nested = isinstance(part, tuple | list | _parser.SubPattern)
    return is_nested and any(map(repeats_a_plain_group_possessively, part))


def sources():
    """Every module's patterns, and its texts that look like a part of one."""
    for module in pkgutil.walk_packages(memtrove.__path__, "memtrove."):
        if not module.name.endswith("__main__"):
            for name, value in vars(importlib.import_module(module.name)).items():
                if isinstance(value, re.Pattern | patterns._Lazy):
                    yield f"{module.name}.{name}", value.pattern, value.flags
                elif isinstance(value, str) and "(?:" in value and name != "__doc__":
                    yield f"{module.name}.{name}", value, 0


@pytest.mark.parametrize(("pattern", "is_bad"), [("x|y(?:ab?)*+", True), ("(?>ab?)++c*+", False)])
def test_the_two_forms_are_told_apart(pattern, is_bad):
    assert repeats_a_plain_group_possessively(_parser.parse(pattern)) == is_bad


def test_no_pattern_depends_on_the_version_of_python():
    parsed = {name: _parser.parse(pattern, flags) for name, pattern, flags in sources()}
    assert len(parsed) > 100
    assert [name for name in parsed if repeats_a_plain_group_possessively(parsed[name])] == []
