"""The tutorial's week of work, end to end, on each backend that two handles can share."""

import re
from pathlib import Path

import pytest

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"


@pytest.mark.model
def test_two_agents_work_together_for_a_week(shared_location, open_store):
    code = "\n".join(re.findall(r"```python\n(.*?)```", TUTORIAL.read_text("utf-8"), re.DOTALL))
    exec(code.replace('"./memory"', repr(shared_location)), {})

    newcomer = open_store(shared_location, agent="reviewer", embedder=None)
    assert newcomer.stats().by_type == {
        "directive": 1,
        "fact": 3,
        "doc": 1,
        "procedure": 1,
        "task_done": 1,
    }
    assert newcomer.working_state.read() is None
