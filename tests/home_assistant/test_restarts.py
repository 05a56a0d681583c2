"""Either side restarts."""

from tests.support.processes import daemon, emulator
from tests.support.signals import starter_with


def test_no_old_state_shows_after_the_daemon_restarts(tmp_path, home, broker, start):
    shown = [f"sensor.breathwise_again_{name}" for name in ("arousal", "breathing_rate", "arousal_rule")]
    radar = start(emulator(tmp_path / "radar", "--state", "calm"))
    flags = ("--model", "starter", "--config", tmp_path / "settings.toml")
    (tmp_path / "settings.toml").write_text("wait_for_port = true")
    running = start(daemon(tmp_path / "radar", broker, tmp_path / "data", *flags, device="again"))
    for name in shown:
        home.wait_for(name)
    running.kill()
    radar.kill()
    for name in shown:
        home.wait_for(name, "unavailable")
    n_before = {name: len(home.history_of(name)) for name in shown}

    start(daemon(tmp_path / "unplugged", broker, tmp_path / "data", *flags, device="again"))
    home.wait_for("sensor.breathwise_again_status", "sensor_lost")
    for name in shown:
        assert set(home.history_of(name)[n_before[name] :]) == {"unknown"}, name


def test_entities_return_when_home_assistant_and_its_broker_restart(tmp_path, home, broker, start):
    start(emulator(tmp_path / "radar", "--state", "calm", speed=10))
    start(daemon(tmp_path / "radar", broker, tmp_path / "data", "--person", "ada", device="stays"))
    home.wait_for("sensor.breathwise_stays_breathing_rate")
    registered = home.ask("registry")
    home.stop()
    broker.kill()
    broker.start()
    home.start()
    home.wait_for("sensor.breathwise_stays_breathing_rate")
    home.wait_for("select.breathwise_stays_person", "ada")
    home.act("turn_on", "switch.breathwise_stays_pause")
    home.wait_for("sensor.breathwise_stays_status", "paused")
    assert home.ask("registry") == registered


def test_an_entity_id_does_not_depend_on_the_first_model(tmp_path, home, broker, start):
    start(emulator(tmp_path / "radar", "--state", "calm"))
    (tmp_path / "own.bwm").write_bytes(starter_with(trained_on="recorded"))
    for model, name in (("starter", "Arousal (simulated model)"), (tmp_path / "own.bwm", "Arousal")):
        running = start(daemon(tmp_path / "radar", broker, tmp_path / "data", "--model", model, device="ids"))
        home.wait_for("sensor.breathwise_ids_arousal")
        assert home.entity("sensor.breathwise_ids_arousal")["attributes"]["friendly_name"].endswith(name)
        running.stop()
        home.wait_for("sensor.breathwise_ids_arousal", "unavailable")
