"""From a radar's bytes to a retrained model's predictions, with real processes throughout."""

from collections import Counter

import numpy as np

from breathwise.features import FEATURE_VERSION, FEATURES, FeatureSettings, replay
from breathwise.models import Feature, load_model
from breathwise.sensor import Recording
from breathwise.sensor.simulator import EMOTIONS, Person, Scene, simulate
from breathwise.trainer import ConfidenceVotingClassifier, GLFARCHDOVOClassifier, export_model, make_assistant
from tests.support.processes import breathwise, daemon, emulator

SCENE_S = 180


def script(states):
    return ",".join(f"{state}:{SCENE_S}s" for state in states)


def test_emulate_log_label_train_and_run(tmp_path, broker, subscriber, start):
    radar, data, model = tmp_path / "radar", tmp_path / "data", tmp_path / "ada.bwm"
    states = ["calm", "stressed"] * 4
    start(emulator(radar, "--state", script(states), "--seed", 3, speed=400))
    logging = start(daemon(radar, broker, data, "--person", "ada"))
    subscriber.wait_for("reading", lambda reading: reading["t_s"] > len(states) * SCENE_S)
    for index, state in enumerate(states):
        # With the radar gone, time passes at its ordinary pace, a reading at a time.
        ago_s = subscriber.heard("reading")[-1]["t_s"] - (index + 1) * SCENE_S
        assert subscriber.command("label", label=state, last_s=SCENE_S - 10, ago_s=ago_s + 5)["ok"]
    meanwhile = start(emulator(radar, speed=100))  # so that the daemon is writing while we train
    assert "breathwise deploy" in breathwise("train", data, "-o", model, "--seed", 1).stdout
    assert logging.stop() == meanwhile.stop() == 0

    start(emulator(radar, "--state", script(["stressed", "calm"]), "--seed", 3, speed=200))
    start(daemon(radar, broker, data, "--model", model, device="again"))
    subscriber.wait_for("reading", lambda reading: reading["t_s"] > 2 * SCENE_S, "again")
    readings = subscriber.heard("reading", "again")
    for index, state in enumerate(["stressed", "calm"]):
        inside = [each for each in readings if 60 <= each["t_s"] - index * SCENE_S <= SCENE_S]
        assert (
            Counter(each["predictions"]["arousal"]["label"] for each in inside).most_common(1)[0][0] == state
        )
    assert readings[-1]["predictions"]["arousal"]["model"] == load_model(model).id
    assert readings[-1]["predictions"]["arousal"]["trained_on"] == "simulated"


def test_a_four_emotion_model_in_the_daemon_agrees_with_its_estimator(tmp_path, broker, subscriber, start):
    names = ["rate_mean_bpm", "rate_sd_bpm", "depth_cv", "inhale_share"]
    rows, labels = [], []
    for emotion in EMOTIONS:
        recording = Recording(
            "", "", lambda emotion=emotion: simulate(Person.random(3), [Scene(emotion, 400)])
        )
        measured = [[each.features[name] for name in names] for each in replay(recording, FeatureSettings())]
        rows += (complete := [row for row in measured if None not in row])
        labels += [str(emotion)] * len(complete)
    rules = GLFARCHDOVOClassifier(n_evaluations=500, random_state=0)
    voting = ConfidenceVotingClassifier(rules, make_assistant("network", random_state=0), random_state=0)
    content = export_model(
        voting.fit(rows, labels),
        task="emotion",
        features=[Feature(name=name, words=FEATURES[name].words) for name in names],
        trained_on="simulated",
        feature_settings=FeatureSettings().model_dump(),
        feature_version=FEATURE_VERSION,
    )
    (tmp_path / "four.bwm").write_bytes(content)

    start(emulator(tmp_path / "radar", "--state", script(EMOTIONS), "--seed", 3, speed=400))
    start(daemon(tmp_path / "radar", broker, tmp_path / "data", "--model", tmp_path / "four.bwm"))
    subscriber.wait_for("reading", lambda reading: reading["t_s"] > len(EMOTIONS) * SCENE_S)
    readings = [each for each in subscriber.heard("reading") if None not in map(each["features"].get, names)]
    live_rows = np.array([[each["features"][name] for name in names] for each in readings])
    published = [each["predictions"]["emotion"] for each in readings]
    answered = voting.decide(live_rows).answered
    expected = np.where(answered, voting.predict(live_rows), None)
    assert [each["label"] for each in published] == list(expected)
    assert [each["decided_by"] == "rules" for each in published] == list(
        voting.decided_by_rules(live_rows) & answered
    )
    assert set(expected) >= set(EMOTIONS)
