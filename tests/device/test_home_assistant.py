"""The discovery's templates, rendered with Jinja. tests/home_assistant/ has a real Home Assistant."""

import json
import random
import re
from collections import Counter
from datetime import UTC, datetime

import pytest
from jinja2 import StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from breathwise.device.publishing.home_assistant.display import BURST, Display, Paced
from breathwise.device.publishing.home_assistant.spelling import entity_slug
from breathwise.messages.reports import Health
from tests.support.history import prediction, reading
from tests.support.rig import Rig
from tests.support.signals import starter_with

ODD_TEXT = "x\"'}} {{ 7*7 }} \\ é"
RELEASED_KEYS = (
    "rate",
    "status",
    "quality",
    "person",
    "pause",
    "state_arousal",
    "rule_arousal",
    "label_arousal",
)


def render(template, **variables):
    environment = SandboxedEnvironment(undefined=StrictUndefined)
    return environment.from_string(template).render(now=lambda: datetime.now(UTC), **variables)


def components(rig):
    return rig.heard("config")[-1]["components"]


def shown(rig, key):
    component = components(rig)[key]
    message = rig.heard(component["state_topic"].rpartition("/")[2])[-1]
    return render(component["value_template"], value_json=message)


def operate(rig, key, value="PRESS"):
    component = components(rig)[key]
    payload = render(component["command_template"], value=value)
    ack = rig.send(component["command_topic"].rpartition("/")[2], payload.encode())
    assert ack["ok"], ack["error"]
    return ack["result"]


def test_entities_show_readings_and_send_commands_whatever_their_names_hold(tmp_path):
    (tmp_path / "odd.bwm").write_bytes(starter_with(task=ODD_TEXT))
    rig = Rig(tmp_path / "data", models=[str(tmp_path / "odd.bwm")], home_assistant_period_s=0)
    (slug,) = (key.removeprefix("state_") for key in components(rig) if key.startswith("state_"))
    for component in components(rig).values():
        assert re.fullmatch(r"[\w-]+", component["unique_id"], re.ASCII)
        assert re.fullmatch(r"[a-z_]+\.[a-z0-9]+(_[a-z0-9]+)*", component["default_entity_id"])
    assert [shown(rig, key) for key in ("rate", "status", "presence", f"state_{slug}")] == ["None"] * 4

    rig.play(610)
    newest = rig.heard("reading")[-1]
    steady = newest["predictions"][ODD_TEXT]["steady"]
    assert (shown(rig, "rate"), shown(rig, "presence")) == (str(newest["rate_bpm"]), "ON")
    assert shown(rig, f"state_{slug}") == json.loads(shown(rig, f"event_{slug}"))["event_type"] == steady
    assert float(shown(rig, "resting_rate")) == pytest.approx(15, abs=0.2)
    measured_s = 5 * sum(each["status"] == "breathing" for each in rig.heard("reading")[:120])
    assert shown(rig, "today_measured") == str(round(measured_s / 60, 1))

    corrected = operate(rig, f"wrong_{slug}")
    assert corrected["label"] not in (None, steady)
    assert shown(rig, "answer") == corrected["summary"]
    for key in ("undo", "baseline", "guide_calm-stress", "stop_guide"):
        operate(rig, key)
    assert shown(rig, "guide").startswith("Stopped")
    rig.do("person", person=ODD_TEXT)
    assert [shown(rig, key) for key in ("rate", "resting_rate", f"state_{slug}")] == ["None"] * 3
    choices = [("person", "(nobody)"), ("person", ODD_TEXT), (f"label_{slug}", "stressed")]
    for key, value in (*choices, (f"label_{slug}", "(no label)"), ("pause", "ON"), ("pause", "OFF")):
        operate(rig, key, value)
        assert shown(rig, key) == value


def test_released_ids_stay_and_an_entity_goes_with_its_model(tmp_path):
    rig = Rig(tmp_path, models=["starter"])
    assert [components(rig)[key]["unique_id"] for key in RELEASED_KEYS] == [
        f"breathwise_desk_{key}" for key in RELEASED_KEYS
    ]
    state = components(rig)["state_arousal"]
    assert (state["name"], state["default_entity_id"]) == (
        "Arousal (simulated model)",
        "sensor.breathwise_desk_arousal",
    )
    rig.wait(2)
    rig.finish()
    removal, remainder = Rig(tmp_path).heard("config")
    assert removal["components"]["state_arousal"] == {"platform": "sensor"}
    assert "state_arousal" not in remainder["components"]


def test_turned_off_it_sends_nothing(tmp_path):
    rig = Rig(tmp_path, home_assistant=False)
    rig.play(10)
    assert rig.heard("reading") and not rig.heard("config") and not rig.heard("display")


def test_names_without_latin_letters_stay_apart():
    assert entity_slug("Küche-Nord 2") == "kuche_nord_2"
    assert entity_slug("寝室") != entity_slug("台所")


def test_a_figure_creeps_slowly_but_leaps_and_turns_unknown_at_once():
    rate = Paced(60, lambda old, new: abs(new - old) >= 3)
    offers = [(0, 15.0), (5, 15.4), (60, 15.2), (65, 19.0), (70, None), (75, 14.0), (80, 14.2)]
    assert [rate.offer(value, now_s) for now_s, value in offers] == [15.0, 15.0, 15.2, 19.0, None, 14.0, 14.0]


def test_presence_outlasts_a_short_loss_of_signal_unless_the_module_denies_it(tmp_path):
    display, health = Display(60), Health(**Rig(tmp_path).health)

    def presence(status, n_readings=1, **fields):
        for _ in range(n_readings):
            display.take(reading(status=status, **fields), 5)
        return json.loads(display.to_bytes(health))["present"]

    assert [presence("breathing"), presence("no_signal", 12), presence("no_signal")] == [True, True, False]
    assert [presence(status, module={"present": False}) for status in ("breathing", "moving")] == [
        True,
        False,
    ]
    assert presence("sensor_lost") is None


def test_no_signal_can_make_the_figures_change_more_often(tmp_path):
    chance, display, health = random.Random(0), Display(60), Health(**Rig(tmp_path).health)
    n_changes, before = Counter(), {}
    for _ in range(2 * 720):
        rate_bpm, quality, distance_cm, heart_bpm = (chance.choice([None, *range(10, 90)]) for _ in range(4))
        module = {"distance_cm": distance_cm, "heart_rate_bpm": heart_bpm, "present": chance.random() < 0.5}
        predictions = {"arousal": prediction("calm", rule=str(chance.random()))}
        figures = {"rate_bpm": rate_bpm, "quality": quality, "module": module, "predictions": predictions}
        display.take(reading(status=chance.choice(["breathing", "moving", "no_signal"]), **figures), 5)
        now = json.loads(display.to_bytes(health))
        now |= now["module"]
        n_changes.update(key for key in now if now[key] != before.get(key))
        before = now
    in_two_hours = {"status": 120, "rate_bpm": 120, "present": 60, "heart_rate_bpm": 60, "distance_cm": 30}
    for key, n_allowed in (in_two_hours | {"quality": 12, "predictions": 12}).items():
        assert n_allowed - 1 <= n_changes[key] <= n_allowed + BURST + 2, key
