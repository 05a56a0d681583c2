"""Sets each observation against the person: what they are doing, their baseline, and their level."""

from __future__ import annotations

import math
from dataclasses import replace

from breathwise.features.baseline import Baseline
from breathwise.features.catalogue import FEATURES
from breathwise.features.checkpoint import Checkpoint
from breathwise.features.learning import BaselineLearner
from breathwise.features.measurement import Measurement
from breathwise.features.monitor import Observation
from breathwise.features.settings import FeatureSettings
from breathwise.features.sleep import SleepDetector, is_sleep_like
from breathwise.features.talking import TalkDetector, speech_evidence, velocity_skew
from breathwise.sensor.samples import StoredBaseline
from breathwise.status import Activity, Status


class Interpreter:
    """Turns one person's observations, a step apart, into measurements.

    `paced` may be assigned: it says that the person is breathing to a pace that the device sets.
    """

    def __init__(self, settings: FeatureSettings) -> None:
        self.paced = False
        self.learner = BaselineLearner(settings)
        self._settings = settings
        self._talk = TalkDetector(settings.step_s)
        self._sleep = SleepDetector(settings.step_s)
        self._paced_until_s = -math.inf
        self._breathing_for_s = 0.0
        self._session_row: Checkpoint | Baseline | None = None
        self._checkpoint: Checkpoint | None = None

    def restore(self, row: Checkpoint | Baseline) -> None:
        """Follow a session's row from now on, rather than learn. A bare baseline says nothing of sleep."""
        self._session_row = row
        self.learner.adopt(row.baseline if isinstance(row, Checkpoint) else row)

    def interpret(self, t_s: float, observation: Observation) -> Measurement:
        baseline, features = self.learner.baseline, dict(observation.features)
        skew = evidence = None
        if observation.depth is not None and observation.velocity is not None:
            skew = velocity_skew(observation.velocity)
            evidence = speech_evidence(features, skew, baseline)
            features |= baseline.relative_features(features, observation.depth) if baseline else {}

        is_talking = self._talk.follow(t_s, evidence)
        lasting = self._lasting_activity(t_s, observation, skew, is_talking)
        activity = lasting or (Activity.TALKING if is_talking else Activity.QUIET if features else None)
        is_quiet = activity is Activity.QUIET
        may_teach = observation.status in (Status.WARMING_UP, Status.BREATHING) and (is_quiet or not activity)
        self._breathing_for_s = self._breathing_for_s + self._settings.step_s if may_teach else 0.0

        measurement = Measurement(
            t_s=round(t_s, 6),
            status=observation.status,
            rate_bpm=_rounded(observation.rate_bpm, 2),
            quality=_rounded(observation.quality, 2),
            features={name: _rounded(features.get(name), 3) for name in FEATURES},
            baseline="ready" if baseline else "learning",
            depth=observation.depth,
            skew=skew,
            breaths=observation.breaths,
            activity=None if observation.status is Status.SENSOR_LOST else activity,
            level=baseline.level(features) if baseline and is_quiet else None,
            learning_left_s=None if baseline else self.learner.left_s(t_s, self._breathing_for_s),
            checkpoint=self._row_if_changed(t_s, baseline, lasting),
        )
        return self._learn_from(measurement, baseline)

    def _lasting_activity(
        self, t_s: float, observation: Observation, skew: float | None, is_talking: bool
    ) -> Activity | None:
        """Sleep or the exercise, which the last minutes of signal cannot show by themselves."""
        if isinstance(self._session_row, Checkpoint):
            return self._session_row.activity
        if self.paced:
            self._paced_until_s = t_s + self._settings.step_s
        if t_s - self._paced_until_s < self._settings.feature_window_s:
            self._sleep.wake()
            return Activity.EXERCISE
        baseline = self.learner.baseline
        is_asleep = self._sleep.follow(
            t_s,
            breathes_silently=observation.status is Status.BREATHING and not is_talking,
            sleep_like=skew is not None and is_sleep_like(observation.features["unevenness"], skew, baseline),
        )
        return Activity.ASLEEP if is_asleep else None

    def _row_if_changed(
        self, t_s: float, baseline: Baseline | None, lasting: Activity | None
    ) -> StoredBaseline | None:
        last, step_s = self._checkpoint, self._settings.step_s
        if last and last.baseline is baseline and last.activity is lasting:
            return None
        self._checkpoint = Checkpoint(baseline=baseline, activity=lasting)
        previous_reading_s = (round(t_s / step_s) - 1) * step_s
        return StoredBaseline(previous_reading_s, self._checkpoint.model_dump(mode="json"))

    def _learn_from(self, measurement: Measurement, baseline: Baseline | None) -> Measurement:
        # A session's baselines are as it stored them. The first is learnt again, only for the countdown.
        if self._session_row and baseline:
            return measurement
        if measurement.activity is Activity.QUIET:
            self.learner.teach(measurement)
        elif measurement.activity is Activity.ASLEEP:
            self.learner.unlearn_falling_asleep(measurement.t_s)
        if self.learner.baseline is baseline:
            return measurement
        return replace(measurement, new_baseline=self.learner.baseline)


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(float(value), digits)
