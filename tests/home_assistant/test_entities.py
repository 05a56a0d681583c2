"""A real daemon in a real Home Assistant: what it shows, and what its controls do."""

import pytest

from tests.support.home_assistant import NO_VALUE
from tests.support.processes import Background, daemon, emulator, fill_disk, free_disk
from tests.support.signals import starter_with
from tests.support.waiting import wait_until

ODD_TEXT = "x\"'}} {{ 7*7 }} \\ é"
DAY_S = 86_400
ENTITIES = {
    "sensor": "breathing_rate status level activity signal_quality arousal arousal_rule measured_today "
    "arousal_calm_today arousal_stressed_today resting_rate last_answer guided_recording radar "
    "session_logging model_for_arousal",
    "binary_sensor": "presence problem",
    "event": "arousal_changed",
    "select": "person label_for_arousal",
    "switch": "pause",
    "button": "mark_baseline arousal_was_wrong undo_label start_guided_recording_calm_stress "
    "start_guided_recording_music stop_guided_recording retrain breathe check_set_up",
}


def test_every_entity_appears_and_follows_the_daemon(tmp_path, home, broker, subscriber, start):
    def named(platform, name):
        return f"{platform}.breathwise_study_{name}"

    radar = start(
        emulator(tmp_path / "radar", "--state", "calm:10m,stressed:8m,absent:3m,calm:10m", speed=40)
    )
    running = start(
        daemon(tmp_path / "radar", broker, tmp_path / "data", "--model", "starter", device="study")
    )
    home.wait_for(named("sensor", "arousal"), "stressed")
    radar.process.wait()
    home.wait_for(named("sensor", "status"), "sensor_lost")
    home.wait_for(named("binary_sensor", "problem"), "on")
    assert "radar" in home.entity(named("binary_sensor", "problem"))["attributes"]
    home.wait_for(named("sensor", "breathing_rate"), "unknown")

    expected = {named(platform, name) for platform, names in ENTITIES.items() for name in names.split()}
    assert {name for name in home.ask("states") if "_study_" in name} == expected
    untouched = {name for name in expected if name.startswith("button.") or name.endswith("last_answer")}
    for name in expected - untouched:
        assert set(home.history_of(name)) - set(NO_VALUE), name

    readings, events = subscriber.heard("reading", "study"), subscriber.heard("event", "study")
    rates = set(home.history_of(named("sensor", "breathing_rate"))) - set(NO_VALUE)
    assert len(rates) > 10 and rates <= {str(reading["rate_bpm"]) for reading in readings}
    labels = [event["label"] for event in events if event["label"]]
    assert [each for each in home.history_of(named("sensor", "arousal")) if each not in NO_VALUE] == labels
    assert len(set(home.history_of(named("event", "arousal_changed"))) - set(NO_VALUE)) == len(events)
    presence = [each for each in home.history_of(named("binary_sensor", "presence")) if each not in NO_VALUE]
    assert presence[0] == presence[-1] == "on" and "off" in presence

    (today,) = subscriber.heard("today", "study")[-1]["people"]
    for label, seconds in today["states"]["arousal"].items():
        home.wait_for(named("sensor", f"arousal_{label}_today"), str(round(seconds / 60, 1)))
    home.wait_for(named("sensor", "resting_rate"), str(today["resting_rate_bpm"]))
    compiled, objections = home.ask("compile_statistics")
    assert compiled[named("sensor", "arousal_calm_today")]["sum"] > 5
    assert compiled[named("sensor", "resting_rate")]["mean"] == pytest.approx(
        today["resting_rate_bpm"], abs=3
    )
    assert objections == {}

    # Each entity's first few rows are its arrival, which a day does not repeat.
    n_rows = sum(max(n - 3, 0) for n in home.recorder_rows("study").values())
    assert 1000 < n_rows * DAY_S / (5 * len(readings)) + home.statistics_rows_a_day("study") <= 10_000

    running.stop()
    for name in expected:
        home.wait_for(name, "unavailable")


def test_a_module_gives_its_own_figures(tmp_path, home, broker, start):
    start(Background("emulate", "--sensor", "mr60bha2", "--link", tmp_path / "radar")).first_line()
    start(daemon(tmp_path / "radar", broker, tmp_path / "data", device="kit", sensor="auto"))
    home.wait_for("binary_sensor.breathwise_kit_presence", "on")
    assert 30 < float(home.wait_for("sensor.breathwise_kit_module_distance")) < 200
    assert 40 < float(home.wait_for("sensor.breathwise_kit_module_heart_rate")) < 120
    assert not home.ask("registry")["breathwise_kit_module_rate"]["is_enabled"]


def test_every_control_acts(tmp_path, home, broker, subscriber, start):
    def named(platform, name):
        return f"{platform}.breathwise_desk_{name}"

    def act(action, entity_id, **data):
        n_before = len(subscriber.heard("ack"))
        home.act(action, entity_id, **data)
        return wait_until(lambda: subscriber.heard("ack")[n_before:], f"an answer to {entity_id}")[0]

    def press(name):
        ack = act("press", named("button", name))
        assert ack["ok"], ack["error"]
        return ack["result"]

    def health():
        return subscriber.heard("health")[-1]

    start(emulator(tmp_path / "radar", "--state", "calm", speed=20))
    running = start(daemon(tmp_path / "radar", broker, tmp_path / "data", "--model", "starter"))
    home.wait_for(named("sensor", "status"))
    refusal = act("press", named("button", "mark_baseline"))["error"]
    home.wait_for(named("sensor", "last_answer"), f"Refused: {refusal}")

    for person in (ODD_TEXT, "ada"):
        subscriber.command("person", person=person)
        home.wait_for(named("select", "person"), person)
    assert act("select_option", named("select", "person"), option=ODD_TEXT)["ok"]
    assert health()["person"] == ODD_TEXT
    home.wait_for(named("sensor", "resting_rate_of_ada"), "unknown")

    subscriber.wait_for("state", lambda reading: reading["baseline"] == "ready", fresh=True)
    press("mark_baseline")
    shown = home.wait_for(named("sensor", "arousal"))
    corrected = press("arousal_was_wrong")
    assert {corrected["label"], shown} == {"calm", "stressed"}
    home.wait_for(named("sensor", "last_answer"), corrected["summary"])
    press("undo_label")
    assert health()["redo"]

    for option, labels in (("stressed", {"arousal": "stressed"}), ("(no label)", {})):
        assert act("select_option", named("select", "label_for_arousal"), option=option)["ok"]
        assert health()["labels"] == labels
        home.wait_for(named("select", "label_for_arousal"), option)

    for protocol in ("calm_stress", "music"):
        press(f"start_guided_recording_{protocol}")
        home.wait_for(named("sensor", "guided_recording"), lambda state: state.startswith("1 of "))
        press("stop_guided_recording")
        home.wait_for(named("sensor", "guided_recording"), lambda state: state.startswith("Stopped"))

    for button, prompt in (
        ("breathe", "Breathe in for 4 s, and out for 6 s."),
        ("check_set_up", "Breathe in for 2.4 s, and out for 3.6 s."),
    ):
        press(button)
        home.wait_for(named("sensor", "guided_recording"), prompt)
        press("stop_guided_recording")

    for action, state, status in (("turn_on", "on", "paused"), ("turn_off", "off", "breathing")):
        assert act(action, named("switch", "pause"))["ok"]
        home.wait_for(named("switch", "pause"), state)
        home.wait_for(named("sensor", "status"), status)

    fill_disk(running)
    home.wait_for(named("sensor", "session_logging"), "failing")
    free_disk(running)
    home.wait_for(named("sensor", "session_logging"), "on")
    press("retrain")
    subscriber.wait_for("health", lambda health: health["retrainer"] == "running")
    running.stop()


def test_users_text_stays_text_and_an_entity_goes_with_its_model(tmp_path, home, broker, subscriber, start):
    (tmp_path / "odd.bwm").write_bytes(starter_with(task=ODD_TEXT))
    start(emulator(tmp_path / "radar"))
    flags = ("--model", tmp_path / "odd.bwm")
    running = start(daemon(tmp_path / "radar", broker, tmp_path / "data", *flags, device="Küche 寝室"))
    prefix = "sensor.breathwise_kuche_"
    entity_id = wait_until(
        lambda: [name for name in home.ask("states") if name.startswith(prefix) and name.endswith("_x_7_7_e")
                 and "model_for" not in name]
    )[0]  # fmt: skip
    home.wait_for(entity_id)
    assert "{{ 7*7 }}" in home.entity(entity_id)["attributes"]["friendly_name"]
    running.stop()
    start(daemon(tmp_path / "radar", broker, tmp_path / "data", device="Küche 寝室"))
    wait_until(lambda: entity_id not in home.ask("states"), "the entity's removal")
