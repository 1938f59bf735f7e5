"""A tool is a function: its signature gives the schema, and its docstring the descriptions."""

import enum
import functools
import inspect
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

import attrs

from memtrove import Secrets
from memtrove.aio import in_thread
from memtrove.errors import MemtroveError
from memtrove.integrations.tools import forwarding, habits
from memtrove.integrations.tools.arguments import Schema, nullable, schema_of, understood
from memtrove.integrations.tools.projects import Projects
from memtrove.integrations.tools.results import Result
from memtrove.model import checks

F = TypeVar("F", bound=Callable[..., Any])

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
        """As a model sees it: every optional argument may be `None`."""
        whole = inspect.signature(self.function)
        parameters = [
            each if each.default is each.empty else each.replace(annotation=each.annotation | None)
            for each in list(whole.parameters.values())[1:]
        ]
        return whole.replace(parameters=parameters)

    @functools.cached_property
    def input_schema(self) -> Schema:
        properties = {
            name: dict(schema) if name in self._required else nullable(schema)
            for name, schema in self._schemas.items()
        }
        for each in self.signature.parameters.values():
            if each.default not in (None, each.empty):
                properties[each.name]["default"] = each.default
        for name, text in _ARGUMENT.findall(self._docstring):
            properties[name]["description"] = " ".join(text.split())
        return {
            "type": "object",
            "properties": properties,
            "required": self._required,
            "additionalProperties": False,
        }

    @property
    def output_schema(self) -> Schema:
        properties = {name: schema_of(hint) for name, hint in self.returns.items()}
        return {"type": "object", "properties": properties}

    def call(self, projects: Projects, arguments: Mapping[str, Any]) -> Result:
        """Run it on arguments as a model sends them. See `habits` for what counts as left out."""
        schemas = self._schemas
        arguments = habits.renamed(arguments, schemas)
        checks.arguments(arguments, self.name, known=schemas, required=self._required)
        given = {
            name: habits.without_blank_items(
                name, understood(name, value, schemas[name]), schemas[name]
            )
            for name, value in arguments.items()
            if value is not None
        }
        required = {name: given.pop(name) for name in self._required}
        optional, ignored = habits.without_fillers(given, schemas)
        # A reply goes into a prompt, and the store may have been filled while it kept secrets.
        policy = Secrets(projects.store.secrets or Secrets.MASK)
        run = functools.partial(self.function, projects, **required, **optional)
        if team := projects.team:
            result = policy.hide(
                forwarding.answer(team, projects, self.name, required | optional, run)
            )
        else:
            result = policy.hide(run())
        if self.effect != Effect.READS and (masked := policy.masks([required, optional])):
            result["masked"] = list(masked)
        if ignored and self.effect != Effect.READS:
            advice = "taken for fillers, as others were blank. To set one, send null for those."
            return result | {"ignored": f"{', '.join(ignored)}: {advice}"}
        return result

    def as_function(
        self, projects: Callable[[], Projects], raise_errors: bool
    ) -> Callable[..., Result]:
        """A real function, since frameworks do not all look inside a `functools.partial`."""

        def function(*args: Any, **kwargs: Any) -> Result:
            return self._answer(projects(), args, kwargs, raise_errors)

        return self._described(function)

    def as_coroutine_function(
        self, projects: Callable[[], Awaitable[Projects]], raise_errors: bool
    ) -> Callable[..., Awaitable[Result]]:
        """As `as_function`, with the work in a worker thread."""

        async def function(*args: Any, **kwargs: Any) -> Result:
            return await in_thread(self._answer, await projects(), args, kwargs, raise_errors)

        return self._described(function)

    def _answer(
        self, projects: Projects, args: tuple[Any, ...], kwargs: dict[str, Any], raise_errors: bool
    ) -> Result:
        try:
            return self.call(projects, self.signature.bind_partial(*args).arguments | kwargs)
        except MemtroveError as error:
            if raise_errors:
                raise
            return {"ok": False, "error": str(error)}

    def _described(self, function: F) -> F:
        hints = {name: each.annotation for name, each in self.signature.parameters.items()}
        function.__name__ = function.__qualname__ = self.name
        function.__doc__ = self._docstring
        function.__annotations__ = hints | {"return": Result}
        function.__signature__ = self.signature  # type: ignore[attr-defined]
        return function

    @functools.cached_property
    def _schemas(self) -> dict[str, Schema]:
        return {name: schema_of(p.annotation) for name, p in self.signature.parameters.items()}

    @functools.cached_property
    def _required(self) -> list[str]:
        return [name for name, p in self.signature.parameters.items() if p.default is p.empty]

    @property
    def _docstring(self) -> str:
        return inspect.getdoc(self.function) or ""


def tool(effect: Effect, /, **returns: type) -> Callable[[Callable[..., Result]], Tool]:
    return lambda function: Tool(function, effect, returns)
