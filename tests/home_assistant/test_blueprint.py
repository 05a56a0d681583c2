"""The automations are in conftest.py. They wait for 1.8 s of stress."""

from tests.support.processes import daemon, emulator
from tests.support.waiting import wait_until


def done_by(home, automation):
    return [did.split()[1] for did in home.ask("actions") if did.startswith(automation)]


def test_it_fires_once_for_an_episode_with_a_gap_in_it(tmp_path, home, broker, start):
    script = "calm:6m,stressed:7m,absent:3m,stressed:7m,calm:8m"
    radar = start(emulator(tmp_path / "radar", "--state", script, speed=40))
    start(daemon(tmp_path / "radar", broker, tmp_path / "data", "--model", "starter", device="episode"))
    wait_until(lambda: done_by(home, "episode") == ["do"], "the action")
    assert home.entity("sensor.breathwise_episode_arousal")["state"] == "stressed"
    radar.process.wait()
    states = home.history_of("sensor.breathwise_episode_arousal")
    assert states[states.index("stressed") :][:3] == ["stressed", "unknown", "stressed"]
    assert "calm" in states[-2:]
    assert done_by(home, "episode") == ["do", "undo"]


def test_brief_stress_does_nothing_and_a_long_absence_ends_an_episode(home):
    for state in ("calm", "stressed", "calm", "stressed"):
        home.ask("set_state", "sensor.leaves", state)
    wait_until(lambda: done_by(home, "leaves"), "the action")
    assert done_by(home, "leaves") == ["do"]
    home.ask("set_state", "sensor.leaves", "unknown")
    wait_until(lambda: done_by(home, "leaves") == ["do", "undo"], "the undoing")


def test_with_a_toggle_an_episode_outlasts_a_restart(home):
    home.ask("set_state", "sensor.remembers", "stressed")
    wait_until(lambda: done_by(home, "remembers") == ["do"], "the action")
    home.stop()
    home.start()
    wait_until(lambda: home.entity("automation.remembers")["attributes"]["current"], "the episode to go on")
    assert done_by(home, "remembers") == []
    home.ask("set_state", "sensor.remembers", "calm")
    home.wait_for("input_boolean.episode", "off")
    assert done_by(home, "remembers") == ["undo"]


def test_it_offers_the_exercise_and_starts_it_only_if_they_accept(tmp_path, home, broker, subscriber, start):
    start(emulator(tmp_path / "radar", "--state", "calm"))
    start(daemon(tmp_path / "radar", broker, tmp_path / "data", device="offers"))
    home.wait_for("sensor.breathwise_offers_breathing_rate")
    home.ask("set_state", "sensor.offers", "stressed")
    (notification,) = wait_until(lambda: home.ask("notifications"), "the offer")
    home.ask("fire", "mobile_app_notification_action", {"action": "another"})
    assert home.entity("button.breathwise_offers_breathe")["state"] == "unknown"
    home.ask(
        "fire", "mobile_app_notification_action", {"action": notification["data"]["actions"][0]["action"]}
    )
    assert wait_until(lambda: subscriber.heard("guide", "offers"), "the exercise")[0]["kind"] == "exercise"
    home.ask("set_state", "sensor.offers", "calm")
    wait_until(lambda: done_by(home, "offers") == ["do", "undo"], "the undoing")
