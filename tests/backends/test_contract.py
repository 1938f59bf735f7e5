import pytest

from memtrove.backends.indexes import ExactIndex, PostingsIndex
from memtrove.backends.sqlite import SqliteStorage
from memtrove.opening import open_backend
from memtrove.protocols import Backend
from memtrove.testing.contract import BackendContract


class WithoutFollowers(BackendContract):
    @pytest.fixture
    def follower_state(self):
        return "tail"


class TestMemory(WithoutFollowers):
    @pytest.fixture
    def backend(self, memory_location):
        return open_backend(memory_location)


class TestFolder(BackendContract):
    @pytest.fixture
    def backend(self, folder_location):
        return open_backend(folder_location)


class TestSqliteWithIndexesInMemory(WithoutFollowers):
    @pytest.fixture
    def backend(self, tmp_path):
        storage = SqliteStorage(tmp_path / "store")
        return Backend(storage, PostingsIndex(storage), ExactIndex(storage))


class TestPostgres(WithoutFollowers):
    @pytest.fixture
    def backend(self, postgres_location):
        return open_backend(postgres_location)
