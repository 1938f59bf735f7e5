"""Drawing facts from messages, for those who bring an LLM."""

from memtrove.extraction.prompting import PromptExtractor
from memtrove.model.facts import Fact

__all__ = ["Fact", "PromptExtractor"]
