"""Turns measurements into the readings that the daemon publishes and `analyze` prints."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from typing import Any

from breathwise.features import FeatureSettings, Measurement
from breathwise.features.pipeline import replay_with_lead_in
from breathwise.messages.part import utc_text
from breathwise.messages.reports import Reading, TaskPrediction
from breathwise.models import Model, Prediction
from breathwise.readings.steady import DEFAULT_HOLD_S, SteadyState
from breathwise.sensor.samples import Recording
from breathwise.status import Activity

RUN_ID_LENGTH = 12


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
        status = "paused" if paused else measurement.status
        # A model that has features and gives no label does not know, and that must show as soon as absence.
        is_present = status in ("moving", "breathing") and measurement.depth is None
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
                task: self._steadied(task, _predict(model, status, measurement), is_present)
                for task, model in models.items()
            },
        )

    def _steadied(self, task: str, prediction: Prediction, is_present: bool) -> TaskPrediction:
        steady = self._steady.setdefault(task, SteadyState(max(1, round(self.hold_s / self.step_s))))
        return TaskPrediction(
            **asdict(prediction), steady=steady.follow(prediction.label, is_present=is_present)
        )


def _predict(model: Model, status: str, measurement: Measurement) -> Prediction:
    if status != "breathing":
        prediction = model.abstain(f"no breathing is measured ({status})")
    elif measurement.activity is Activity.EXERCISE:
        prediction = model.abstain("breathing to a set pace")
    elif all(value is None for value in measurement.features.values()):
        prediction = model.abstain("too little unbroken breathing so far")
    else:
        prediction = model.predict(measurement.features)
    return prediction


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
