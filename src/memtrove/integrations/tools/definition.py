"""A tool is a function: its signature gives the schema, and its docstring the descriptions."""

import enum
import functools
import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

import attrs

from memtrove.errors import MemtroveError
from memtrove.integrations.tools.arguments import Schema, schema_of, understood
from memtrove.integrations.tools.projects import Projects
from memtrove.integrations.tools.results import Result
from memtrove.model import checks

_ARGUMENT = re.compile(r"^ {4}(\w+): (.+(?:\n {8}.+)*)", re.MULTILINE)


class Effect(enum.Enum):
    """What a call does to the store."""

    READS = enum.auto()
    ADDS = enum.auto()
    SETS = enum.auto()
    """Alters what is there, and a repeat does nothing more."""
    CHANGES = enum.auto()
    """Alters what is there, and a repeat may do so again."""


@attrs.frozen(slots=False)
class Tool:
    """A function of `Projects` and of the arguments that a model gives."""

    function: Callable[..., Result]
    effect: Effect
    returns: Mapping[str, type]
    """The fields that a result can have."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join(self._docstring.partition("\nArgs:\n")[0].split())

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        whole = inspect.signature(self.function)
        return whole.replace(parameters=list(whole.parameters.values())[1:])

    @functools.cached_property
    def input_schema(self) -> Schema:
        parameters = self.signature.parameters.values()
        properties = {each.name: schema_of(each.annotation) for each in parameters}
        for each in parameters:
            if each.default not in (None, each.empty):
                properties[each.name]["default"] = each.default
        for name, text in _ARGUMENT.findall(self._docstring):
            properties[name]["description"] = " ".join(text.split())
        return {
            "type": "object",
            "properties": properties,
            "required": [each.name for each in parameters if each.default is each.empty],
            "additionalProperties": False,
        }

    @property
    def output_schema(self) -> Schema:
        properties = {name: schema_of(hint) for name, hint in self.returns.items()}
        return {"type": "object", "properties": properties}

    def call(self, projects: Projects, arguments: Mapping[str, Any]) -> Result:
        """Run it on arguments as a model sends them. One that is `None` counts as left out."""
        known, required = self.input_schema["properties"], self.input_schema["required"]
        checks.arguments(arguments, self.name, known=known, required=required)
        given = {
            name: understood(name, value, known[name])
            for name, value in arguments.items()
            if value is not None
        }
        return self.function(projects, **given)

    def bound_to(self, projects: Projects, *, raise_errors: bool) -> Callable[..., Result]:
        """A real function, since frameworks do not all look inside a `functools.partial`."""

        def function(*args: Any, **kwargs: Any) -> Result:
            try:
                return self.call(projects, self.signature.bind_partial(*args).arguments | kwargs)
            except MemtroveError as error:
                if raise_errors:
                    raise
                return {"ok": False, "error": str(error)}

        hints = {name: each.annotation for name, each in self.signature.parameters.items()}
        function.__name__ = function.__qualname__ = self.name
        function.__doc__ = self._docstring
        function.__annotations__ = hints | {"return": Result}
        function.__signature__ = self.signature  # type: ignore[attr-defined]
        return function

    @property
    def _docstring(self) -> str:
        return inspect.getdoc(self.function) or ""


def tool(effect: Effect, /, **returns: type) -> Callable[[Callable[..., Result]], Tool]:
    return lambda function: Tool(function, effect, returns)
