"""What all the handles on one open store share."""

from collections.abc import Sequence

import attrs

from memtrove.engine.options import Options
from memtrove.engine.settings import UNSET, StoredSettings
from memtrove.model.scale import DEFAULT, Scale
from memtrove.model.writes import Write
from memtrove.protocols import Backend
from memtrove.system.background import Background
from memtrove.system.logs import log
from memtrove.vectors.calibration import Calibration
from memtrove.vectors.embedding import Embedding

WORKING_STATE_FOLDER = "working-state"
"""Where a store's folder holds the notes that people edit by hand."""


@attrs.define(kw_only=True, eq=False)
class Core:
    """A backend, an embedder and the options that the store was opened with."""

    backend: Backend
    embedding: Embedding
    options: Options
    calibration: Calibration = attrs.field(factory=Calibration, init=False)
    has_suggested_a_model: bool = attrs.field(default=False, init=False)
    extracting: Background = attrs.field(factory=lambda: Background(lambda: False), init=False)
    """Draws facts from messages, in a store that defers that."""
    is_closing: bool = attrs.field(default=False, init=False)
    closed: bool = attrs.field(default=False, init=False)
    _settings: StoredSettings = attrs.field(default=StoredSettings(UNSET), init=False)

    def settings(self) -> StoredSettings:
        """The settings as they are now: another process may have changed them."""
        stored = self.backend.storage.items(UNSET.project, UNSET.kind, UNSET.key)
        settings = self._settings
        if stored and stored[0] != settings.item:
            self._settings = settings = StoredSettings(stored[0])
        return settings

    def scale(self, settings: StoredSettings) -> Scale:
        """Where the cosines of the store's vectors lie."""
        choice = self.embedding.choice(settings.values.model)
        return self.calibration.scale(choice) if choice else DEFAULT

    def is_english_only(self, settings: StoredSettings) -> bool:
        """Whether the store's model finds all text in other languages alike."""
        choice = self.embedding.choice(settings.values.model)
        return choice is not None and self.calibration.is_english_only(choice)

    def commit(self, writes: Sequence[Write]) -> None:
        self.backend.storage.commit(writes)
        log.debug("Committed %d writes.", len(writes))

    def close(self) -> None:
        self.is_closing = True
        try:
            self.extracting.hold(self.extracting.close)  # An answer under way has been paid for.
            self.embedding.later.close()
        finally:
            self.closed = True
            self.backend.close()
