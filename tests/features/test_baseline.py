from dataclasses import replace

import pytest

from breathwise.errors import InputError
from breathwise.features import FEATURES, Pipeline, replay
from breathwise.features.baseline import Baseline
from breathwise.sensor import Recording, Samples
from breathwise.sensor.samples import StoredBaseline
from breathwise.sensor.simulator import ChestDisplacement, Person, Scene, simulate
from tests.support.readings import SETTINGS, measure
from tests.support.signals import wave

RELATIVE = [name for name, feature in FEATURES.items() if feature.needs_baseline]
SLOW = Baseline(rate_mean_bpm=10, rate_sd_bpm=1, depth=1, unevenness=0.1)


def test_the_first_two_minutes_become_the_baseline():
    pipeline = Pipeline(SETTINGS)
    assert {each.baseline for each in pipeline.push(wave(0, 121))} == {"learning"}
    learned = pipeline.baseline
    assert learned.rate_mean_bpm == pytest.approx(15, abs=0.1)
    later = pipeline.push(wave(121, 230))
    assert pipeline.baseline is learned
    assert {each.baseline for each in later} == {"ready"}
    assert [later[0].features[name] for name in RELATIVE] == pytest.approx([1, 1, 1, 1], abs=0.03)


def test_relative_features_are_unknown_until_then():
    features = measure([wave(0, 100)])[-1].features
    assert [name for name, value in features.items() if value is None] == RELATIVE


def test_an_empty_room_does_not_count_towards_the_two_minutes():
    readings = measure(simulate(Person(), [Scene("absent", 200), Scene("calm", 150)]))
    assert 295 <= next(each.t_s for each in readings if each.baseline == "ready") <= 335


def test_a_marked_span_needs_breathing():
    pipeline = Pipeline(SETTINGS)
    readings = pipeline.push(wave(0, 90))
    assert pipeline.baseline_from(readings).depth == pytest.approx(2, rel=0.1)
    with pytest.raises(InputError, match="60 s"):
        pipeline.baseline_from(readings[:8])


@pytest.mark.parametrize("chunk_size", [7, 10_000])
def test_replay_puts_stored_baselines_in_force_as_they_were_live(chunk_size):
    fast = SLOW.model_copy(update={"rate_mean_bpm": 30})
    live = Pipeline(SETTINGS, SLOW)
    readings = live.push(wave(0, 100)[:701])
    live.baseline = fast
    readings += live.push(wave(0, 100)[701:])
    samples = wave(0, 100)
    recording = Recording(
        id="a",
        source="a.sqlite",
        chunks=lambda: (samples[first : first + chunk_size] for first in range(0, len(samples), chunk_size)),
        baselines=(StoredBaseline(-1, SLOW.model_dump()), StoredBaseline(70, fast.model_dump())),
    )
    assert list(replay(recording, SETTINGS)) == readings
    assert [each.features["rate_mean_rel"] for each in readings[13:15]] == pytest.approx([1.5, 0.5], abs=0.02)


def test_replay_takes_a_recording_with_no_samples():
    recording = Recording("a", "a", lambda: iter([Samples.empty()]), baselines=(StoredBaseline(0, {}),))
    assert list(replay(recording, SETTINGS)) == []


@pytest.mark.parametrize(("change", "cause"), [({"format": 4}, "upgrade"), ({"depth": 0}, "depth")])
def test_a_newer_or_damaged_baseline_is_refused_by_name(change, cause):
    with pytest.raises(InputError, match=rf"anna\.json.*{cause}"):
        Baseline.from_stored(SLOW.model_dump() | change, "anna.json")


def test_a_part_of_a_session_gives_its_readings_again_from_a_lead_in():
    samples = Samples.join(list(simulate(Person(), [Scene("calm", 420)])))
    whole = Pipeline(SETTINGS, SLOW).push(samples)
    part = samples[samples.time_s > 360 - SETTINGS.lead_in_s]
    stored = (StoredBaseline(0, SLOW.model_dump()),)
    again = list(
        replay(Recording("a", "a", lambda: iter([part]), baselines=stored, own_from_s=360), SETTINGS)
    )
    assert [(each.t_s, each.features) for each in again] == [(each.t_s, each.features) for each in whole[72:]]


def test_a_session_reproduces_its_readings_while_the_baseline_improves():
    scenes = [Scene("stressed", 120), Scene("calm", 780)]
    samples = Samples.join(list(simulate(Person(), scenes, front_end=ChestDisplacement(10))))
    live = Pipeline(SETTINGS).push(samples)
    rows = tuple(each.checkpoint for each in live if each.checkpoint)
    again = replay(Recording("a", "a", lambda: iter([samples]), baselines=rows), SETTINGS)
    assert [replace(each, new_baseline=None) for each in again] == [
        replace(m, new_baseline=None) for m in live
    ]
    restless, *_, healed = (each.new_baseline.unevenness for each in live if each.new_baseline)
    assert healed < 0.6 * restless


def test_paced_breathing_teaches_nothing_and_a_session_reproduces_it():
    pipeline = Pipeline(SETTINGS)
    live = pipeline.push(wave(0, 72))
    pipeline.paced = True
    live += pipeline.push(wave(0, 300)[720:2020])
    pipeline.paced = False
    live += pipeline.push(wave(0, 300)[2020:])
    assert [each.t_s for each in live if each.activity == "exercise"] == list(range(75, 265, 5))
    assert {each.baseline for each in live if each.t_s < 265} == {"learning"}
    rows = tuple(each.checkpoint for each in live if each.checkpoint)
    again = replay(Recording("a", "a", lambda: iter([wave(0, 300)]), baselines=rows), SETTINGS)
    assert [(each.activity, each.features) for each in again] == [(m.activity, m.features) for m in live]
