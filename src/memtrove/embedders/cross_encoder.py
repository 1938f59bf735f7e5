"""A local cross-encoder, as a reranker."""

import os
from collections.abc import Sequence

from memtrove.embedders import runtime
from memtrove.model import checks

__all__ = ["OnnxReranker"]


class OnnxReranker:
    """Reads a query together with each text, on this machine. The model is loaded on first use.

    Args:
        model: A cross-encoder with ONNX files: a name on the Hugging Face Hub, or a folder.
        max_tokens: How many tokens of a query and a text count, together.

    Raises:
        InvalidInput: An argument is refused.
    """

    def __init__(self, model: str | os.PathLike[str], *, max_tokens: int = 256) -> None:
        self._name = runtime.identify(model)
        self._max_tokens = checks.integer(max_tokens, "max_tokens", least=8)

    def __repr__(self) -> str:
        return f"OnnxReranker({self._name!r})"

    def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        """Judge how well each text answers a query.

        Args:
            query: What is asked.
            texts: The texts to judge.

        Returns:
            The model's logit for each text. Higher is better.

        Raises:
            BackendError: The model cannot be loaded, fails on a text, or is no cross-encoder.
        """
        what, arguments = f"The reranker's model {self._name!r}", (self._name, self._max_tokens)
        network = runtime.shared(arguments, lambda: runtime.Network(*arguments), what)

        def logit(text: str) -> float:
            pair = network.tokenizer.encode_batch([(query, text)])[0]
            logits = network.run(pair.ids, pair.type_ids)
            if logits.shape not in ((1,), (2,)):
                raise ValueError(f"its output has the shape {logits.shape}: it is no cross-encoder")
            return float(logits[1] - logits[0] if len(logits) == 2 else logits[0])

        return runtime.each(logit, texts, what)
