import string
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

from memtrove.errors import InvalidInput
from memtrove.testing.fakes import FakeClock, HashEmbedder


def test_the_clock_moves_only_when_told():
    clock = FakeClock()
    start = clock()
    assert (clock(), start.tzinfo) == (start, UTC)
    clock.advance(timedelta(hours=1))
    clock.advance(days=2, minutes=3)
    assert clock() - start == timedelta(days=2, hours=1, minutes=3)
    clock.set(start)
    assert clock() == start


def test_the_clock_answers_in_utc():
    noon = datetime(2030, 1, 1, 12, tzinfo=timezone(timedelta(hours=2)))
    assert FakeClock(noon)().isoformat() == "2030-01-01T10:00:00+00:00"


def test_a_naive_time_is_refused():
    naive = FakeClock()().replace(tzinfo=None)
    with pytest.raises(InvalidInput, match="start"):
        FakeClock(naive)
    with pytest.raises(InvalidInput, match="moment"):
        FakeClock().set(naive)


def test_shared_words_mean_closeness():
    texts = ["red apple pie", "Pie, apple, RED!", "green apple pie", "tax law"]
    rows = HashEmbedder().embed(texts, purpose="document")
    assert rows @ rows[0] == pytest.approx([1, 1, 2 / 3, 0], abs=0.15)


@pytest.mark.parametrize("dimensions", [1, 2, 256])
def test_every_row_has_unit_length(dimensions):
    texts = ["", " ", "東京", *string.printable]
    rows = HashEmbedder(dimensions).embed(texts, purpose="query")
    assert (rows.shape, rows.dtype) == ((len(texts), dimensions), np.float32)
    assert np.linalg.norm(rows, axis=1) == pytest.approx(1)


def test_calls_are_recorded():
    embedder = HashEmbedder()
    embedder.embed(("a", "b"), purpose="document")
    assert embedder.embed([], purpose="query").shape == (0, 256)
    assert embedder.calls == [("document", ["a", "b"]), ("query", [])]


def test_the_id_tells_sizes_apart():
    assert HashEmbedder(8).id == HashEmbedder(8).id != HashEmbedder(9).id


@pytest.mark.parametrize("dimensions", [0, True, 2.0])
def test_bad_dimensions_are_refused(dimensions):
    with pytest.raises(InvalidInput, match="dimensions"):
        HashEmbedder(dimensions)


def test_another_process_gets_the_same_vectors_without_pytest():
    script = (
        "import sys; from memtrove.testing.fakes import HashEmbedder\n"
        "assert 'pytest' not in sys.modules\n"
        "print(HashEmbedder().embed(['red apple'], purpose='query').tolist())"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.strip() == str(HashEmbedder().embed(["red apple"], purpose="query").tolist())
