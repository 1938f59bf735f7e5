"""Measures the scale of an embedder's cosines on sample texts.

Unrelated texts have a cosine near 0 with one model, and near 0.75 with another, so cosines are
mapped onto the default model's. A model that matches English well but knows no Chinese characters
counts as English-only.
"""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import attrs
import numpy as np

from memtrove.errors import BackendError
from memtrove.model.records import Vectors
from memtrove.model.scale import DEFAULT, Scale
from memtrove.protocols import Calibrated
from memtrove.vectors.embedding import Choice

T = TypeVar("T")

_DEFAULT_NOISE = 0.065
"""The standard deviation of the default model's cosines between unrelated samples."""
_REST_SECONDS = 60
"""An embedder that fails on the samples is not asked for them again for this long."""
_PROBES = {
    "When does the library close?": "The reading room shuts at eight on weekdays.",
    "Why is the build so slow?": "Compiling takes ages because nothing is cached.",
    "What can I cook for Sam?": "Sam eats no meat and is allergic to nuts.",
    "How do customers get their money back?": "Refunds go to the original card within a week.",
    "Where should we stay on the trip?": "The hotel by the harbour was quiet and cheap.",
    "Does my knee still hurt?": "I had pain in the leg after running last month.",
    "Which instrument does she play?": "Her violin lesson is on Saturday.",
    "Who may read the contract?": "Legal documents are restricted to the managers.",
    "How often do the plants need water?": "Keep the fern's soil moist, but let the cactus dry.",
    "What broke the car?": "The mechanic replaced a worn clutch.",
    "Is the dog vaccinated?": "The vet gave the puppy its shots in spring.",
    "How did the exam go?": "He passed algebra with good marks.",
}
"""Questions, each with an answer in other words. The others' answers are unrelated to it."""
_GENERAL = (
    "Write a poem about the sea. Make up a story for children. Tell me a joke or a riddle. "
    "Why do stars shine? Explain how gravity works. Who invented the printing press? "
    "What is the capital of Kenya? What does this word mean? What is twelve times thirty? "
    "When did the ancient empire fall?"
)
_PERSONAL = (
    "What is her job? Where does he live? What do I like to eat? What is my sister's name? "
    "Does she have a car? What are his hobbies? When is my appointment? "
    "How do we deploy our service? Which database do we use? How much do I pay each month?"
)
_UNKNOWN_TO_ENGLISH = ("熊猫睡觉", "股票涨跌")
_IDENTICAL, _GOOD_AT_ENGLISH = 0.999, 3.5
"""A cosine, and by how many standard deviations the answers lead."""
_SMALL_TALK = (
    *("Hi, how are you doing?", "Thank you, that is very kind.", "Goodbye, have a good day!"),
    *("That sounds great!", "Oh no, I'm sorry to hear that.", "Haha, you are funny."),
    *("Yes, I agree with you.", "What have you been up to?", "I feel tired today."),
    *("The weather is nice.", "Congratulations, well done!", "Sorry, I have to go now."),
    *("Can you tell me more?", "I'm happy and excited.", "Do you have any plans?"),
    "Good luck, all the best!",
)


@attrs.define
class Calibration:
    """Measures each embedder's cosines on sample texts, once, and keeps the results."""

    _known: dict[tuple[str, object], Any] = attrs.field(factory=dict, init=False)
    _retries_at: float = attrs.field(default=0.0, init=False)

    def scale(self, choice: Choice) -> Scale:
        """The scale that the embedder states, or else the one that it shows."""
        scale = self._once(_scale, choice) or DEFAULT
        if scale.usual_query is not None:  # every search with such a model needs this too
            self.small_talk(choice)
        return scale

    def small_talk(self, choice: Choice) -> Vectors | None:
        """The mean vector of small talk, unless the embedder fails."""
        return self._once(_small_talk, choice)

    def is_english_only(self, choice: Choice) -> bool:
        """What the embedder states in an attribute `english_only`, or else what it shows."""
        stated = getattr(choice.embedder, "english_only", None)
        return bool(self._once(_is_english_only, choice) if stated is None else stated)

    def _once(self, measure: Callable[[Choice], T], choice: Choice) -> T | None:
        key = str(choice.embedder.id), measure
        if key not in self._known and time.monotonic() >= self._retries_at:
            try:
                self._known[key] = measure(choice)
            except BackendError:
                self._retries_at = time.monotonic() + _REST_SECONDS
        return self._known.get(key)


def _small_talk(choice: Choice) -> Vectors:
    centre: Vectors = choice.embed(_SMALL_TALK, "document").mean(axis=0)
    return centre


def _is_english_only(choice: Choice) -> bool:
    """Such a model has no tokens for most scripts, and yet it matches English by meaning."""
    one, other = choice.embed(_UNKNOWN_TO_ENGLISH, "document")
    if one @ other < _IDENTICAL:
        return False
    _, unrelated, related = _probed(choice)
    return bool(related.mean() - unrelated.mean() > _GOOD_AT_ENGLISH * unrelated.std() > 0)


def _probed(choice: Choice) -> tuple[Vectors, Vectors, Vectors]:
    """The sample questions' vectors, and their cosines with wrong answers and with right ones."""
    questions = choice.embed(list(_PROBES), "query")
    cosines = questions @ choice.embed(list(_PROBES.values()), "document").T
    is_answer = np.eye(len(_PROBES), dtype=bool)
    return questions, cosines[~is_answer], cosines[is_answer]


def _scale(choice: Choice) -> Scale:
    if isinstance(choice.embedder, Calibrated) and (stated := choice.embedder.cosine_range):
        return Scale(*stated) if stated[1] > stated[0] else DEFAULT
    questions, wrong, right = _probed(choice)
    unrelated, noise = float(wrong.mean()), float(wrong.std())
    lead, usual_lead = right.mean() - unrelated, DEFAULT.related - DEFAULT.unrelated
    if lead <= 2 * noise:  # the embedder matches words, not meaning
        lead = (1 - unrelated) * usual_lead
    else:  # a noisier model must not be stretched so far that chance passes for an answer
        lead = np.sqrt(lead * usual_lead * noise / _DEFAULT_NOISE)
    if lead < 1e-6:
        return DEFAULT
    general, personal = choice.embed([_GENERAL, _PERSONAL], "query")
    generality = (general - personal) * float(usual_lead / lead)
    return Scale(unrelated, unrelated + float(lead), questions.mean(axis=0), generality)
