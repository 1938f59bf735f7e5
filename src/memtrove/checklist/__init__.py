"""The steps and the summary in a task's Markdown. Pure functions."""

from memtrove.checklist.surgery import operate, steps, summary, unchecked

__all__ = ["operate", "steps", "summary", "unchecked"]
