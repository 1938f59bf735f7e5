"""The steps and the summary in a task's Markdown. Pure functions."""

from typing import TYPE_CHECKING

__all__ = ["operate", "steps", "summary", "unchecked"]

if TYPE_CHECKING:
    from memtrove.checklist.surgery import operate, steps, summary, unchecked
else:

    def __getattr__(name: str) -> object:
        """Loads the functions on first use, since a search needs none of them."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from memtrove.checklist import surgery

        return globals().setdefault(name, getattr(surgery, name))
