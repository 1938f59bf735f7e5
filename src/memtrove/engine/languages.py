"""The language of each project, and how a query reads across several."""

import itertools
from collections.abc import Sequence
from typing import Final

import attrs

from memtrove.engine import project_settings
from memtrove.engine.handle import Handle
from memtrove.engine.settings import StoredSettings, analyzer_for
from memtrove.model.records import Item
from memtrove.model.results import is_much
from memtrove.system.logs import log
from memtrove.text.analysis import MOST_QUERY_TERMS, NOT_ENGLISH, Analyzer

KIND: Final = "language"


@attrs.frozen
class Language:
    """A project's language. In its item, `None` stands for the store's."""

    item: Item | None
    """`None` in a store whose projects all have its language."""
    default: str

    @property
    def names(self) -> list[str]:
        """The language, and then those that some stored terms may still be in."""
        data = self.item.data if self.item else {}
        return [name or self.default for name in (data.get("name"), *data.get("earlier", ()))]

    @property
    def analyzer(self) -> Analyzer:
        return analyzer_for(self.names[0])


def of(handle: Handle, project: str, settings: StoredSettings | None = None) -> Language:
    settings = settings or handle.core.settings()
    item = project_settings.item(handle, project, KIND, settings)
    return Language(item, settings.values.chosen_language)


def analyzers(handle: Handle, settings: StoredSettings | None = None) -> list[Analyzer]:
    """One for each language of the projects that the handle reads, its own first."""
    settings = settings or handle.core.settings()
    names = dict.fromkeys(n for p in handle.projects for n in of(handle, p, settings).names)
    return list(map(analyzer_for, names))


def for_queries(handle: Handle, settings: StoredSettings | None = None) -> Analyzer:
    """Reads a query in all of those languages."""
    each = analyzers(handle, settings)
    return each[0] if len(each) == 1 else _Multilingual(handle, each)


def unreadable(handle: Handle, settings: StoredSettings) -> int:
    """How many of the memories that the handle reads are lost on the store's model."""
    statistics = handle.core.backend.text_index.statistics([NOT_ENGLISH], handle.spaces)
    foreign = statistics.frequencies[NOT_ENGLISH]
    return foreign if foreign and handle.core.is_english_only(settings) else 0


def suggest_a_model(handle: Handle) -> None:
    """For when the model could not read a query. A store logs this once."""
    if handle.core.has_suggested_a_model:
        return
    statistics = handle.core.backend.text_index.statistics([NOT_ENGLISH], handle.spaces)
    if is_much(statistics.frequencies[NOT_ENGLISH], statistics.documents):
        handle.core.has_suggested_a_model = True
        log.warning(
            "The model reads only English, so many memories are found by keywords alone. "
            'For meaning too, call store.reindex(embedder="multilingual").'
        )


class _Multilingual(Analyzer):
    """The first language decides what is a stop word, and each adds its own stems."""

    def __init__(self, handle: Handle, analyzers: Sequence[Analyzer]) -> None:
        super().__init__(analyzers[0].language)
        self._handle, self._analyzers = handle, analyzers

    def terms(self, text: str) -> list[str]:
        return [
            term
            for word in text.split()
            for term in dict.fromkeys(t for each in self._analyzers for t in each.terms(word))
        ]

    def content_terms(self, text: str) -> list[str]:
        """A stem that no memory has is left out, or the word would count as half missed."""
        words = filter(self._analyzers[0].content_terms, dict.fromkeys(text.split()))
        readings = [
            [each.content_terms(word) for each in self._analyzers]
            for word in itertools.islice(words, MOST_QUERY_TERMS)
        ]
        stems = {term for word in readings for reading in word for term in reading}
        index = self._handle.core.backend.text_index
        counts = index.statistics(stems, self._handle.spaces).frequencies if stems else {}
        terms: list[str] = []
        for word in readings:
            terms += [term for reading in word for term in reading if counts.get(term)] or word[0]
        return list(dict.fromkeys(terms))[:MOST_QUERY_TERMS]
