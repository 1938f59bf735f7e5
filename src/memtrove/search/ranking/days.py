"""How well a memory's day, or the days that it tells of, fit the dates in a query.

The fit fades more slowly after a date than before it, because things are told afterwards.
"""

from collections.abc import Sequence
from datetime import date, tzinfo

import numpy as np

from memtrove.model import times
from memtrove.model.arrays import Cards
from memtrove.search.ranking import signals
from memtrove.search.ranking.columns import Values
from memtrove.text import told
from memtrove.text.dates import Period


def closeness(cards: Cards, periods: Sequence[Period], zone: tzinfo) -> Values:
    """The signal "date"."""
    if not periods:
        return np.zeros(len(cards.rows))
    traits = cards.rows["traits"].tolist()
    days = [
        day_of(*each, zone) for each in zip(cards.rows["happened"].tolist(), traits, strict=True)
    ]
    midnights = np.array([(day - signals.EPOCH).days * signals.DAY for day in days], np.int64)
    fits = [telling(*each, periods) for each in zip(traits, days, strict=True)]
    return np.maximum(signals.closeness(midnights, periods), fits)


def day_of(happened: int, traits: int, zone: tzinfo) -> date:
    """The day of a card in *zone*."""
    moment = times.from_micros(happened)
    return (moment if traits & told.CALENDAR_DAY else times.local(moment, zone)).date()


def telling(traits: int, said_on: date, periods: Sequence[Period]) -> float:
    """How surely a card tells of something in one of *periods*."""
    if not traits & told.ANY:
        return 0.0
    fits = (told.fit(each, asked) for each in told.periods(traits, said_on) for asked in periods)
    return max(fits, default=0.0)
