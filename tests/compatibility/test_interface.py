"""A program that follows a release's docs keeps working."""

import inspect
import json
import re
from importlib import import_module
from operator import attrgetter

import pytest

from breathwise.messages.schema import SCHEMA_PATH
from tests.compatibility import interface

UNPROMISED_TOPICS = ("diagnostics", "display")
LEARNER = "random_state, nominal_features"
# Each call that the docs of 0.2.0 show, with the parameters that they show. Those after a `*` go by name.
DOCUMENTED = {
    "breathwise": {"InputError": "", "__version__": ""},
    "breathwise.device": {"DaemonConfig": "*, port", "run_daemon": "config, stop"},
    "breathwise.features": {
        "FeatureSettings": "*, step_s, rate_window_s, feature_window_s",
        "Pipeline": "settings",
        "Pipeline.push": "self, samples",
        "replay": "recording, settings",
    },
    "breathwise.messages": dict.fromkeys(("Reading", "Event", "Health", "Ack", "GuideProgress"), ""),
    "breathwise.models": {"Feature": "*, name, words, unit, values", "Prediction": "", "load_model": "path"},
    "breathwise.sensor": {
        "Radar": "port, kind",
        **dict.fromkeys(("Radar.open", "Radar.read", "Radar.close", "Radar.details", "Radar.problems"), ""),
        "read_recordings": "path, *, rate_hz, columns",
    },
    "breathwise.sensor.emulator": {
        "Emulator": "",
        "Emulator.play": "self, voice, speed",
        "TextVoice": "chunks, *, simulated",
    },
    "breathwise.sensor.simulator": {
        **dict.fromkeys(("ChestDisplacement", "CwRadar", "FilteringModule", "Person"), ""),
        "Person.random": "seed",
        "Person.lifelike": "seed",
        "Scene": "state, duration_s",
        "simulate": "person, scenes, *, front_end, seed",
        "true_breaths": "person, scenes, *, seed",
    },
    "breathwise.trainer": {
        "ConfidenceVotingClassifier": "rules, assistant, *, random_state",
        "ConfidenceVotingClassifier.fit": "self, X, y, *, groups, sample_weight",
        "ConfidenceVotingClassifier.decide": "self, X",
        "ConfidenceVotingClassifier.decided_by_rules": "self, X",
        "DOBSCV": "n_splits, *, random_state",
        "FARCHDClassifier": f"*, n_levels, fitness, min_support, {LEARNER}",
        "FARCHDOVOClassifier": f"*, n_jobs, {LEARNER}",
        "GLFARCHDOVOClassifier": f"*, n_jobs, {LEARNER}",
        "HEFCAClassifier": "*, population_size, n_generations, max_rules, max_conditions, subsample, n_jobs, "
        f"balanced, tune, min_gain, terms, progress, feature_ranges, {LEARNER}",
        "HEFCAClassifier.rules_as_text": "",
        "HEFCAClassifier.rules_as_table": "",
        "HEFCAClassifier.verdicts": "self, X",
        "OneVsOneRuleClassifier": "rules, *, n_jobs, random_state",
        "export_model": "voting, *, task, features",
        "make_assistant": "kind",
    },
}


@pytest.mark.parametrize("package", DOCUMENTED)
def test_every_documented_call_takes_the_arguments_that_the_docs_showed(package):
    for name, parameters in DOCUMENTED[package].items():
        called = attrgetter(name)(import_module(package))
        if parameters:
            by_position, _, by_name = (re.findall(r"\w+", part) for part in parameters.partition("*"))
            inspect.signature(called).bind(*by_position, **dict.fromkeys(by_name))


def test_every_command_has_the_flags_and_choices_that_it_had(expected):
    current = interface.flags()
    for command, released in expected["flags"].items():
        for flag, choices in released.items():
            now = current[command][flag]
            assert not now or (choices and set(choices) <= set(now)), f"{command} {flag}"


def test_every_message_has_the_fields_that_it_had(release):
    released, current = (json.loads(path.read_text()) for path in (release / "schema.json", SCHEMA_PATH))
    for leaf, before in released["properties"].items():
        if leaf not in UNPROMISED_TOPICS:
            before, now = spelt_out(before, released), spelt_out(current["properties"][leaf], current)
            assert_covers(now, before, leaf)
            if leaf.startswith("cmd/"):
                assert set(now.get("required", [])) <= set(before.get("required", [])), leaf


def spelt_out(shape, schema):
    """The shape with each reference replaced, since the names of classes are no promise."""
    if isinstance(shape, list):
        return [spelt_out(each, schema) for each in shape]
    if not isinstance(shape, dict):
        return shape
    shape = shape | schema["$defs"][shape["$ref"].rpartition("/")[2]] if "$ref" in shape else shape
    return {key: spelt_out(value, schema) for key, value in shape.items() if key != "$ref"}


def assert_covers(now, before, place):
    """Fields and choices may be added. A field that could be null need no longer be."""
    if "anyOf" in before and "anyOf" not in now:
        before = before["anyOf"][0]
    assert now.get("type") == before.get("type"), place
    assert set(before.get("enum", [])) <= set(now.get("enum", before.get("enum", []))), place
    for field, shape in before.get("properties", {}).items():
        assert_covers(now["properties"][field], shape, f"{place}.{field}")
    for key in ("items", "additionalProperties"):
        if isinstance(before.get(key), dict):
            assert_covers(now[key], before[key], place)
    for shape_now, shape in zip(now.get("anyOf", []), before.get("anyOf", []), strict=False):
        assert_covers(shape_now, shape, place)


def test_released_features_keep_their_meaning(expected):
    current = interface.fixed_signal_features()
    for name, value in expected["features"].items():
        # The baseline of that one is being learnt meanwhile, at a pace which is no promise.
        tolerance = 0.1 if name == "unevenness_rel" else 0.04
        assert current[name] == pytest.approx(value, rel=tolerance, abs=0.01), name
