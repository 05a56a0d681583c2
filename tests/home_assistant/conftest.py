import pytest

from tests.support.broker import Broker
from tests.support.home_assistant import PYTHON, RealHomeAssistant


def episode_automation(name, state_sensor, **inputs):
    actions = {
        when: [{"event": "test_action", "event_data": {"did": f"{name} {did}"}}]
        for when, did in (("when_stressed", "do"), ("when_calm", "undo"))
    }
    inputs |= {"state_sensor": state_sensor, "minutes": 0.03, **actions}
    return {"alias": name, "use_blueprint": {"path": "breathwise/stress_episode.yaml", "input": inputs}}


@pytest.fixture(scope="package")
def broker(tmp_path_factory):
    if not PYTHON:
        pytest.skip("needs a real Home Assistant: make test-home-assistant")
    with Broker(tmp_path_factory.mktemp("broker")) as running:
        yield running


@pytest.fixture(scope="package")
def shared_home(tmp_path_factory, broker):
    """One for all tests, since it is slow to start. Each test has a device id of its own."""
    automations = [
        episode_automation("episode", "sensor.breathwise_episode_arousal"),
        episode_automation("leaves", "sensor.leaves", absent_minutes=0.05),
        episode_automation("remembers", "sensor.remembers", memory="input_boolean.episode"),
        episode_automation(
            "offers",
            "sensor.offers",
            notify_action="notify.phone",
            breathe_button="button.breathwise_offers_breathe",
        ),
    ]
    folder = tmp_path_factory.mktemp("home")
    with RealHomeAssistant(folder, broker, automation=automations, input_boolean={"episode": {}}) as running:
        yield running


@pytest.fixture
def home(shared_home):
    """Fails a test that leaves a warning in Home Assistant's log, or a repair on its list."""
    yield shared_home
    assert shared_home.take_log() == ""
    assert shared_home.ask("repairs") == []
