import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.broker import Broker
from tests.support.subscriber import Subscriber

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """Other people's recordings, which the project may not ship."""
    folder = os.environ.get("BREATHWISE_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("BREATHWISE_TEST_DATA names no folder of real recordings")
    return Path(folder)


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as running:
        yield running


@pytest.fixture
def subscriber(broker):
    with Subscriber(broker) as listening:
        yield listening


@pytest.fixture
def start():
    """Keeps a process, or anything else with a `with` block, until the test ends."""
    with ExitStack() as stack:
        yield stack.enter_context
