"""What every process on a store has to agree on."""

import functools
from collections.abc import Mapping
from typing import Self

import attrs

from memtrove.model import checks, codec
from memtrove.model.policies import BUILT_IN, TypePolicy
from memtrove.model.records import Item
from memtrove.text import analysis
from memtrove.vectors.embedding import Model

UNSET = Item(project="", kind="settings", key="", data={})
"""No project has an empty name, so this address is the store's own."""


@attrs.frozen(kw_only=True)
class Settings:
    """Stored as one item. Every commit expects the version that it was prepared under."""

    model: Model | None = None
    language: str = "english"
    is_language_stated: bool = False
    """English that nobody has asked for stands for "auto", which earlier versions don't know."""
    project_languages: bool = False
    """Whether some project has had a language of its own. Until then, none is looked up."""
    timezone: str = "UTC"
    earlier_timezones: tuple[str, ...] = ()
    """An import needs them to know a time that it has read in one of them."""
    timezone_changing: bool = False
    """Whether some memories' last days may still end by an earlier zone."""
    timezone_reached: str = ""
    """While that is so, the project up to which they have been moved, in the order of names."""
    project_timezones: bool = False
    """As `project_languages`."""
    analysis: int = 0
    """The version of the text analysis that made the stored terms; zero while they are mixed."""
    derived: tuple[int, int] | None = None
    """While terms are made again, newest first: by which version, and down to which number."""
    types: dict[str, TypePolicy] = attrs.Factory(dict)

    @property
    def chosen_language(self) -> str:
        is_default = self.language == "english" and not self.is_language_stated
        return analysis.AUTO if is_default else self.language

    def with_language(self, name: str) -> Self:
        """The terms are then mixed, until all have been made again."""
        is_stated = name != analysis.AUTO
        language = name if is_stated else "english"
        return attrs.evolve(
            self, language=language, is_language_stated=is_stated, analysis=0, derived=None
        )


@attrs.frozen(slots=False)
class StoredSettings:
    """One version of the settings, and what follows from it."""

    item: Item

    @functools.cached_property
    def values(self) -> Settings:
        return codec.from_json(self.item.data, Settings)

    @functools.cached_property
    def policies(self) -> Mapping[str, TypePolicy]:
        return {**BUILT_IN, **self.values.types}

    def replaced_by(self, values: Settings) -> Self:
        """The settings with *values*, and with the fields that only a newer version knows."""
        unknown = codec.unknown_fields(self.item.data, codec.to_json(self.values))
        if values.model != self.values.model:
            unknown.pop("model", None)  # Those fields describe the old model.
        data = codec.with_fields(codec.to_json(values), unknown)
        return attrs.evolve(self, item=attrs.evolve(self.item, data=data))


@functools.cache
def analyzer_for(language: str) -> analysis.Analyzer:
    return analysis.Analyzer(language)


def known_language(name: str) -> str:
    """*name* as the settings hold it, or `InvalidInput` if there is no stemmer for it."""
    return analyzer_for(checks.identifier(name, "language").lower()).language
