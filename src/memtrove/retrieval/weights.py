"""How much each signal counts."""

import attrs


@attrs.frozen(kw_only=True)
class Weights:
    """The weight of each ranking signal."""

    keywords: float = 1.0
    meaning: float = 1.0
    strength: float = 0.05
