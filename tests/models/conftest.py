import pytest

from breathwise.models import Model
from tests.support.models import breathing_rows, fit_voting, model_file


@pytest.fixture(scope="session")
def content():
    return model_file(fit_voting(*breathing_rows(400)))


@pytest.fixture(scope="session")
def model(content):
    return Model.from_bytes(content, "arousal.bwm")
