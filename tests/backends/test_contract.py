import inspect
import re
from pathlib import Path

import pytest

from memtrove import MemoryStore, protocols
from memtrove.backends.indexes import ExactIndex, PostingsIndex
from memtrove.backends.sqlite import SqliteStorage
from memtrove.errors import InvalidInput
from memtrove.protocols import Backend
from memtrove.store.opening import open_backend
from memtrove.testing import contract
from memtrove.testing.contract import BackendContract
from memtrove.testing.contract.samples import put

MANUAL = Path(__file__).parents[2] / "docs" / "backends.md"


def example(name):
    """The manual's block of code that defines this class, and the class."""
    blocks = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    (code,) = (block for block in blocks if f"class {name}(" in block)
    exec(code.partition("\nwith MemoryStore")[0], names := {})
    return code, names[name]


class WithoutUpkeep(BackendContract):
    @pytest.fixture
    def upkeep(self):
        return "tail"


class TestMemory(WithoutUpkeep):
    @pytest.fixture
    def backend(self, memory_location):
        return open_backend(memory_location)


class TestFolder(BackendContract):
    @pytest.fixture
    def backend(self, folder_location):
        return open_backend(folder_location)


class TestSqliteWithIndexesInMemory(WithoutUpkeep):
    @pytest.fixture
    def backend(self, tmp_path):
        storage = SqliteStorage(tmp_path / "store")
        return Backend(storage, PostingsIndex(storage), ExactIndex(storage))


class TestPostgres(WithoutUpkeep):
    @pytest.fixture
    def backend(self, postgres_location):
        return open_backend(postgres_location)


class TestTheManualsBackend(WithoutUpkeep):
    @pytest.fixture
    def backend(self):
        code, cls = example("Acme")
        assert len(code.splitlines()) < 150
        return Backend(*[cls()] * 3)


class TestTheManualsIndex(WithoutUpkeep):
    @pytest.fixture
    def backend(self, tmp_path):
        storage = SqliteStorage(tmp_path / "store")
        return Backend(storage, PostingsIndex(storage), example("AcmeIndex")[1](storage))


@pytest.mark.parametrize("name", ["Part", "Storage", "ChangeFeed", "TextIndex", "VectorIndex"])
def test_the_suite_calls_every_method_of_the_contract(name):
    suite = "".join(path.read_text("utf-8") for path in Path(contract.__file__).parent.glob("*.py"))
    methods = {
        each for each, value in vars(getattr(protocols, name)).items() if inspect.isfunction(value)
    }
    assert methods
    assert {
        each for each in methods if f".{each}(" not in suite and f'["{each}"]' not in suite
    } == set()


def test_a_part_without_its_base_class_is_told_which_to_take(memory_location):
    class Index:
        def nearest(self, vector, where, limit):
            return []

    backend = open_backend(memory_location)
    with pytest.raises(InvalidInput, match=r"vector_index has no chunks.*protocols\.VectorIndex"):
        MemoryStore(backend.storage, backend.text_index, Index(), None)


def test_a_change_of_confidence_is_no_work_for_the_indexes(tmp_path):
    storage = SqliteStorage(tmp_path / "store")
    storage.commit([put("a")])
    mark = storage.head()
    storage.commit([put("a", version=2, confidence=0.5)])
    assert storage.changed(mark) == (storage.head(), [])
    storage.close()
