"""Turns measurements into the readings that the daemon publishes and `analyze` prints."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import numpy as np

from breathwise.features import FEATURES, FeatureSettings, Measurement
from breathwise.features.pipeline import replay_with_lead_in
from breathwise.messages.part import utc_text
from breathwise.messages.reports import Reading, TaskPrediction
from breathwise.models import Model, Prediction, load_model
from breathwise.readings.steady import DEFAULT_HOLD_S, SteadyState
from breathwise.sensor.samples import Recording
from breathwise.status import Activity, Status

RUN_ID_LENGTH = 12
# Breathing that hovers between two states gets unsure labels, which take longer to change the state.
SURE, LEAST_WEIGHT = 0.9, 0.1
# Breathing is far more uneven than usual from both of these on. One sigh can double an even breather's.
FAR_UNEVEN, FAR_UNEVEN_REL = 0.2, 1.8
# Breathing this much slower than usual is never silent stress.
SLOWER_REL = 0.9
TOO_UNEVEN = "too uneven to be calm, but not like stress"


@dataclass
class ReadingMaker:
    """Numbers the readings of one run."""

    device: str | None
    run: str
    step_s: float
    hold_s: float = DEFAULT_HOLD_S
    n_made: int = 0
    _steady: dict[str, SteadyState] = field(default_factory=dict)

    def begin_afresh(self) -> None:
        """For another person, or after a pause."""
        self._steady.clear()

    def make(
        self,
        measurement: Measurement,
        models: Mapping[str, Model],
        *,
        person: str | None,
        time: datetime | None,
        clock_synced: bool | None = None,
        module: dict[str, Any] | None = None,
        paused: bool = False,
    ) -> Reading:
        self.n_made += 1
        status = Status.PAUSED if paused else measurement.status
        return Reading(
            device=self.device,
            run=self.run,
            seq=self.n_made,
            time=time and utc_text(time),
            clock_synced=clock_synced,
            t_s=measurement.t_s,
            person=person,
            baseline=measurement.baseline,
            status=status,
            rate_bpm=measurement.rate_bpm,
            quality=measurement.quality,
            features=measurement.features,
            activity=measurement.activity,
            level=measurement.level,
            learning_left_s=measurement.learning_left_s,
            module=None if paused else module,
            predictions={
                task: self._answer(task, model, status, measurement) for task, model in models.items()
            },
        )

    def _answer(self, task: str, model: Model, status: Status, measurement: Measurement) -> TaskPrediction:
        steady = self._steady.setdefault(task, SteadyState(max(1, round(self.hold_s / self.step_s))))
        if reason := _why_there_is_no_state(model, status, measurement.activity):
            steady.clear()
            return TaskPrediction(**asdict(model.abstain(reason)), steady=None)
        prediction = _predict(model, status, measurement)
        if prediction.label is None:
            # A movement or a sigh spoils a minute of windows. But where a model has sound features and gives
            # no label, it does not know, which must show as soon as absence.
            is_spoilt = measurement.depth is None or prediction.reason == TOO_UNEVEN
            steady.follow_unknown(is_passing=is_spoilt and status in (Status.MOVING, Status.BREATHING))
        else:
            steady.follow(prediction.label, _weight(prediction, model))
        return TaskPrediction(**asdict(prediction), steady=steady.state)


def _weight(prediction: Prediction, model: Model) -> float:
    """How much a label counts towards the steady state: little if it is hardly surer than a guess."""
    guess, sure = 1 / len(model.manifest.classes), min(SURE, model.manifest.highest_confidence)
    return float(np.interp(prediction.confidence or 0, (guess, sure), (LEAST_WEIGHT, 1)))


def _why_there_is_no_state(model: Model, status: Status, activity: Activity | None) -> str | None:
    """The reason, if the signal has broken off or the person is doing what the model cannot judge."""
    if status in (Status.SENSOR_LOST, Status.WARMING_UP, Status.PAUSED):
        return f"no breathing is measured ({status})"
    if activity is Activity.EXERCISE:
        return "breathing to a set pace"
    if not model.manifest.answers_during(activity):
        return "not trained on quiet breathing" if activity is Activity.QUIET else str(activity)
    return None


def _predict(model: Model, status: Status, measurement: Measurement) -> Prediction:
    if status != Status.BREATHING:
        return model.abstain(f"no breathing is measured ({status})")
    needs_baseline = any(FEATURES[name].needs_baseline for name in model.manifest.feature_names)
    if measurement.depth is None:
        prediction = model.abstain("too little unbroken breathing so far")
    else:
        prediction = model.predict(measurement.features)
    if prediction.label is None and needs_baseline and measurement.learning_left_s is not None:
        return model.abstain(f"learning your breathing, about {measurement.learning_left_s:.0f} s left")
    if prediction.label and _is_beyond_starter(prediction.label, measurement) and _is_starter(model):
        return model.abstain(TOO_UNEVEN)
    return prediction


def _is_beyond_starter(label: str, measurement: Measurement) -> bool:
    """Whether the starter's label cannot stand. It knows two states, but people also eat, laugh and sigh."""
    rate_rel, unevenness, unevenness_rel = (
        measurement.features[name] or 0 for name in ("rate_mean_rel", "unevenness", "unevenness_rel")
    )
    is_far_uneven = unevenness >= FAR_UNEVEN and unevenness_rel >= FAR_UNEVEN_REL
    return is_far_uneven if label == "calm" else rate_rel < SLOWER_REL


def _is_starter(model: Model) -> bool:
    return model.manifest.trained_on == "simulated" and model.id == _starter_id()


@cache
def _starter_id() -> str:
    return load_model("starter").id


def replay_readings(
    recording: Recording, settings: FeatureSettings, models: Mapping[str, Model]
) -> Iterator[Reading]:
    """The readings that the daemon gives for a recording."""
    maker = ReadingMaker(None, recording.id.replace("-", "")[:RUN_ID_LENGTH], settings.step_s)
    for measurement in replay_with_lead_in(recording, settings):
        time = recording.started_at and recording.started_at + timedelta(seconds=measurement.t_s)
        reading = maker.make(measurement, models, person=recording.person, time=time)
        if measurement.t_s > recording.own_from_s:
            yield reading
        else:  # the lead-in only brings the steady states up to date
            maker.n_made = 0
