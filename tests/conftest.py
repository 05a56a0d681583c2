import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """Other people's recordings, which the project may not ship."""
    folder = os.environ.get("BREATHWISE_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("BREATHWISE_TEST_DATA names no folder of real recordings")
    return Path(folder)
