"""A person's resting breathing, and features relative to it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from statistics import median

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from breathwise.errors import InputError, describe_invalid, require_format
from breathwise.features.measurement import Measurement

BASELINE_FORMAT = 1
AUTOMATIC_BASELINE_S = 120.0
# Below this, variability is mostly timing error, and a ratio of two such values would be noise.
MIN_RATE_SD_BPM = 0.5
MAX_RATIO = 100.0


class Baseline(BaseModel):
    """Medians over the feature windows of a restful span. `depth` is in the sensor's own units."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format: int = BASELINE_FORMAT
    rate_mean_bpm: float = Field(gt=0)
    rate_sd_bpm: float = Field(ge=0)
    depth: float = Field(gt=0)

    @classmethod
    def from_stored(cls, values: Mapping[str, object], source: object) -> Baseline:
        """Read back what `model_dump()` gave; `source` names the file in any complaint."""
        require_format(values.get("format"), BASELINE_FORMAT, f"the baseline in {source}")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(
                f"the baseline in {source} is damaged ({describe_invalid(error)}); mark a new one"
            ) from error

    def relative_features(self, rate_mean_bpm: float, rate_sd_bpm: float, depth: float) -> dict[str, float]:
        ratios = {
            "rate_mean_rel": rate_mean_bpm / self.rate_mean_bpm,
            "rate_sd_rel": max(rate_sd_bpm, MIN_RATE_SD_BPM) / max(self.rate_sd_bpm, MIN_RATE_SD_BPM),
            "depth_rel": depth / self.depth,
        }
        return {name: min(ratio, MAX_RATIO) for name, ratio in ratios.items()}


def median_baseline(measurements: Iterable[Measurement]) -> Baseline | None:
    """The baseline of those measurements that have features, if any have."""
    rows = [
        (each.features["rate_mean_bpm"], each.features["rate_sd_bpm"], each.depth)
        for each in measurements
        if each.depth is not None
    ]
    if not rows:
        return None
    rate_mean_bpm, rate_sd_bpm, depth = (median(column) for column in zip(*rows, strict=True))
    return Baseline(rate_mean_bpm=rate_mean_bpm, rate_sd_bpm=rate_sd_bpm, depth=depth)


class BaselineLearner:
    """Gathers measurements until their feature windows cover two minutes of breathing."""

    def __init__(self, window_s: float) -> None:
        self._window_s = window_s
        self._gathered: list[Measurement] = []
        self._covered_s = 0.0

    def learn(self, measurement: Measurement) -> Baseline | None:
        if measurement.depth is None:
            return None
        since_last_s = measurement.t_s - self._gathered[-1].t_s if self._gathered else self._window_s
        self._covered_s += min(since_last_s, self._window_s)
        self._gathered.append(measurement)
        return median_baseline(self._gathered) if self._covered_s >= AUTOMATIC_BASELINE_S else None
