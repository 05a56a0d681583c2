import re
from pathlib import Path

import pytest

from breathwise import InputError
from breathwise.device.config import DaemonConfig, load_config
from breathwise.features import FeatureSettings
from breathwise.readings.model_set import load_models
from tests.support.signals import starter_with


def test_flags_win_and_paths_start_from_the_file(tmp_path):
    path = tmp_path / "main.toml"
    text = 'port = "/dev/a"\ndevice_id = "desk"\nmodels = ["starter", "m.bwm"]\ndata_dir = "data"\n'
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    config = load_config(path, {"port": "/dev/b"})
    assert (config.port, config.device_id, config.data_dir) == ("/dev/b", "desk", tmp_path / "data")
    assert config.models == ("starter", str(tmp_path / "m.bwm"))


def test_variables_come_between_the_flags_and_the_file(tmp_path, caplog):
    (path := tmp_path / "main.toml").write_text('port = "/dev/a"\nbaud = 9600\nperson = "Ada"\n')
    texts = {
        "PORT": "/dev/b",
        "BAUD": "115200",
        "PERSON": "",
        "HISTORY": "no",
        "MODELS": "starter, my model.bwm",
        "TRUSTED_KEYS": "[]",
        "RETRAIN_AT": "03:30",
        "LABELS": '{"mood": ["up", "down"]}',
        "FEATURES": '{"step_s": 10}',
        "DEVICEID": "desk",
        **dict.fromkeys(("PASSWORD", "KEY", "KIT_KEY", "DASHBOARD_TOKEN"), "s3cret"),
    }
    config = load_config(path, {"port": "/dev/c"}, {f"BREATHWISE_{key}": text for key, text in texts.items()})
    assert (config.port, config.baud, config.person, config.history) == ("/dev/c", 115200, "Ada", False)
    assert (config.models, config.labels) == (("starter", "my model.bwm"), {"mood": ("up", "down")})
    assert (str(config.retrain_at), config.features.step_s) == ("03:30:00", 10)
    assert "device_id" not in config.model_fields_set
    assert caplog.messages == [
        "BREATHWISE_DEVICEID is no setting, and is ignored; did you mean BREATHWISE_DEVICE_ID?"
    ]


@pytest.mark.parametrize(
    ("key", "text"),
    [("BAUD", "fast"), ("LABELS", "calm"), *(("TOPIC_PREFIX", each) for each in ("a/+", "a/", "/a", "$SYS"))],
)
def test_a_wrong_variable_is_named(key, text):
    with pytest.raises(InputError, match=f"BREATHWISE_{key}"):
        load_config(None, {"port": "/dev/a"}, {f"BREATHWISE_{key}": text})


def test_every_key_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "configuration.md").read_text()
    assert [key for key in DaemonConfig.model_fields if not re.search(rf"`\[?{key}\]?`", page)] == []


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("format = 2", "newer"),
        ('prot = "x"\nbaud = -1', "baud.*prot: unknown key"),
        ("[features]\nstep_s = 0", "features.step_s"),
        ('trusted_keys = ["abc"]', "64 hex digits"),
        ('password = "s3cret"', "password: unknown key"),
        ("port = /dev/ttyUSB0", "line 1"),
    ],
)
def test_a_wrong_setting_is_named_with_its_file(tmp_path, text, complaint):
    (tmp_path / "main.toml").write_text(text)
    with pytest.raises(InputError, match=f"main.toml.*{complaint}") as refusal:
        load_config(tmp_path / "main.toml", {"port": "/dev/a"})
    assert "s3cret" not in str(refusal.value)


def test_models_bring_their_windows_and_must_agree(tmp_path):
    longer = tmp_path / "longer.bwm"
    longer.write_bytes(starter_with(task="mood", feature_settings={"feature_window_s": 90}))
    assert load_models([str(longer)], FeatureSettings(step_s=10))[1] == FeatureSettings(
        step_s=10, feature_window_s=90
    )
    with pytest.raises(
        InputError, match=r"longer\.bwm was trained with feature_window_s = 90, but starter has 60"
    ):
        load_models(["starter", str(longer)], FeatureSettings())
    with pytest.raises(InputError, match="but the configuration has 45"):
        load_models(["starter"], FeatureSettings(feature_window_s=45))
    with pytest.raises(InputError, match="both answer the task 'arousal'"):
        load_models(["starter", "starter"], FeatureSettings())


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [({"feature_settings": None}, "feature table"), ({"feature_version": 99}, "version 99")],
)
def test_a_model_of_other_features_is_refused(tmp_path, changes, complaint):
    (tmp_path / "other.bwm").write_bytes(starter_with(**changes))
    with pytest.raises(InputError, match=complaint):
        load_models([str(tmp_path / "other.bwm")], FeatureSettings())
