import pytest

from breathwise.storage.folder import DataFolder


@pytest.fixture
def folder(tmp_path):
    created = DataFolder(tmp_path / "data")
    created.create()
    return created
