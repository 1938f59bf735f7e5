"""Local sentence embeddings with ONNX Runtime."""

import copy
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, get_args
from urllib.parse import parse_qsl, urlencode

import numpy as np
from numpy.typing import NDArray

from memtrove.embedders import model_files as files
from memtrove.embedders import runtime
from memtrove.embedders.loading import available as available
from memtrove.embedders.model_files import DEFAULT_MODEL as DEFAULT_MODEL
from memtrove.errors import BackendError, InvalidInput
from memtrove.model import checks
from memtrove.model.scale import DEFAULT
from memtrove.protocols import Purpose

__all__ = ["OnnxEmbedder"]

_DEFAULT_DIMENSIONS = 384
_APPLIED_LAYERS = {"Transformer", "Pooling", "Normalize", "Dropout"}
_LONGEST_PREFIX = 1_000
_OPTIONS = re.compile(r"\?((?:max_tokens=\d+&?|(?:query|passage)_prefix=[^&?/\\]*&?)+)$")

_Vectors = NDArray[np.float32]
_POOLERS: Mapping[str, Callable[[_Vectors], _Vectors]] = {
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
    "max": lambda tokens: tokens.max(axis=0),
    "mean": lambda tokens: tokens.mean(axis=0),
}


class OnnxEmbedder:
    """Embeds on this machine. The model is loaded on first use, once for the whole process.

    Options that are given become part of the `id`, so a store never mixes their vectors with
    those made without them. So does a model's own token limit, once the model is loaded.

    The prefixes default to those in `config_sentence_transformers.json`, and the pooling to that in
    `1_Pooling/config.json` or else the mean. A model is refused if its `modules.json` lists a
    layer, such as `Dense`, that its ONNX file lacks.

    Args:
        model: `"multilingual"`, a name on the Hugging Face Hub, a folder, or an embedder's `id`.
        query_prefix: Goes before each query. By default, what the model's files say, if anything.
        passage_prefix: Goes before each stored text, likewise.
        max_tokens: How many tokens of a text count. By default the model's `max_seq_length`,
            or else 256.

    Raises:
        InvalidInput: An argument is refused.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        query_prefix: str | None = None,
        passage_prefix: str | None = None,
        max_tokens: int | None = None,
    ) -> None:
        model, options = _split(model) if isinstance(model, str) else (model, {})
        for name, prefix in (("query_prefix", query_prefix), ("passage_prefix", passage_prefix)):
            if prefix is not None:
                options[name] = checks.text(prefix, name, _LONGEST_PREFIX, blank=True)
        if max_tokens is not None:
            options["max_tokens"] = str(checks.integer(max_tokens, "max_tokens", least=8))
        self._name, self._options = runtime.identify(model), options
        if self._name == DEFAULT_MODEL and options.get("max_tokens") == str(files.DEFAULT_TOKENS):
            del options["max_tokens"]
        self._id = _joined(self._name, options)
        self._max_tokens = int(options.get("max_tokens", 0))
        self._skips_layers = False

    def __repr__(self) -> str:
        return f"OnnxEmbedder({self._id!r})"

    @property
    def id(self) -> str:
        """The model and its options: `OnnxEmbedder(id)` gives the same vectors again."""
        return self._id

    @property
    def dimensions(self) -> int:
        """The length of a vector. Any model but the default is loaded to find out."""
        return _DEFAULT_DIMENSIONS if self._id == DEFAULT_MODEL else self._model().dimensions

    @property
    def cosine_range(self) -> tuple[float, float] | None:
        """See `memtrove.protocols.Calibrated`. It is known for the default model only."""
        return (DEFAULT.unrelated, DEFAULT.related) if self._id == DEFAULT_MODEL else None

    @property
    def english_only(self) -> bool | None:
        """Whether it reads no other language. A store finds that out for any but the default."""
        return True if self._name == DEFAULT_MODEL else None

    def embed(self, texts: Sequence[str], *, purpose: Purpose) -> _Vectors:
        """Turn texts into vectors.

        Args:
            texts: The texts.
            purpose: `"document"` or `"query"`, which picks the prefix.

        Returns:
            A float32 row of unit length for each text.

        Raises:
            InvalidInput: An argument is refused.
            BackendError: The model cannot be loaded, or fails on a text.
        """
        if purpose not in get_args(Purpose):
            raise InvalidInput(f"purpose must be 'document' or 'query', not {purpose!r}.")
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise InvalidInput("texts must be a list of strings; put a single text in a list.")
        if len(texts) == 0:
            return np.empty((0, self.dimensions), dtype=np.float32)
        model = self._model()
        return np.stack(runtime.each(lambda text: model.vector(text, purpose), texts, self._what))

    def as_recorded(self, id: str) -> Self:
        """Itself as it made the vectors of a store that has recorded *id*, if it is that model.

        An id without a limit stands for 256 tokens. A model whose layers are refused today can
        only have been recorded by a release that skipped them, so it goes on without them.
        """
        name, options = _split(id)
        limit = {"max_tokens": options.get("max_tokens", str(files.DEFAULT_TOKENS))}
        if (name, limit | options) != (self._name, limit | self._options):
            return self
        twin = copy.copy(self)
        twin._id, twin._max_tokens, twin._skips_layers = id, int(limit["max_tokens"]), True
        return twin

    @property
    def _what(self) -> str:
        return f"The embedding model {self._id!r}"

    def _model(self) -> "_Model":
        if not self._max_tokens:
            with runtime.reading(self._what):
                limit = files.token_limit(files.hub_folder(self._name))
            if limit != files.DEFAULT_TOKENS:
                self._id = _joined(self._name, {**self._options, "max_tokens": str(limit)})
            self._max_tokens = limit
        model = runtime.shared(self._id, lambda: _Model(self._id), self._what)
        if model.missing_layers and not self._skips_layers:
            raise BackendError(
                f"{self._what} has layers in its {files.MODULES} that its ONNX file lacks "
                f"({', '.join(model.missing_layers)}): export it with them, so that it has the "
                f"output {runtime.SENTENCE_OUTPUT!r}, or choose another model."
            )
        return model


class _Model:
    """A loaded model, as an embedder's id and its own files describe it."""

    def __init__(self, id: str) -> None:
        name, options = _split(id)
        self.network = runtime.Network(name, int(options.get("max_tokens", files.DEFAULT_TOKENS)))
        pooling = files.settings(self.network.folder / files.POOLING)
        self.pool, self.pools_prompt = _pooler(pooling), pooling.get("include_prompt", True)
        config = files.settings(self.network.folder / files.PROMPTS)

        def prefix(option: str, *names: str) -> str:
            known = config.get("prompts") or {}
            candidates = map(known.get, (*names, config.get("default_prompt_name")))
            return options.get(option, next(filter(None, candidates), ""))

        self.prompts = {
            "query": prefix("query_prefix", "query"),
            "document": prefix("passage_prefix", "document", "passage", "corpus"),
        }
        modules = files.settings(self.network.folder / files.MODULES)
        layers = {module["type"].rpartition(".")[2] for module in modules} - _APPLIED_LAYERS
        self.missing_layers = () if self.network.output == runtime.SENTENCE_OUTPUT else layers
        self.dimensions = len(self.vector("a trial run", "query"))

    def vector(self, text: str, purpose: Purpose) -> _Vectors:
        prompt, tokenizer = self.prompts[purpose], self.network.tokenizer
        ids = tokenizer.encode(prompt + text).ids
        row = self.network.run(ids, [0] * len(ids))
        if row.ndim == 2:
            skip = 0 if self.pools_prompt or not prompt else len(tokenizer.encode(prompt)) - 1
            row = self.pool(row[min(skip, len(row) - 1) :])
        length = np.linalg.norm(row)
        if not 0 < length < np.inf:
            raise ValueError(f"a vector of length {length}")
        return row / length


def _split(id: str) -> tuple[str, dict[str, str]]:
    found = _OPTIONS.search(id)
    return (id[: found.start()], dict(parse_qsl(found[1], True))) if found else (id, {})


def _joined(name: str, options: Mapping[str, str]) -> str:
    return f"{name}?{urlencode(sorted(options.items()))}" if options else name


def _pooler(pooling: Mapping[str, Any]) -> Callable[[_Vectors], _Vectors]:
    """sentence-transformers writes either a flag for each mode, or the mode's name."""
    flags = [
        re.sub("^pooling_mode_|_tokens?$", "", key)
        for key, chosen in pooling.items()
        if key.startswith("pooling_mode_") and chosen
    ]
    named = pooling.get("pooling_mode") or flags or "mean"
    mode = named if isinstance(named, str) else "+".join(named)
    if mode not in _POOLERS:
        raise ValueError(f"it asks for {mode!r} pooling, not one of {', '.join(_POOLERS)}")
    return _POOLERS[mode]
