"""A person's usual breathing, and the features and the level that are relative to it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from breathwise.errors import InputError, describe_invalid, require_format

BASELINE_FORMAT = 3
# Below this, variability is mostly timing error, and a ratio of two such values would be noise.
MIN_RATE_SD_BPM = 0.5
MAX_RATIO = 100.0
# Silent effort shows in the rate. Unevenness adds little, since concentration can make breathing more even.
UNEVENNESS_IN_LEVEL = 0.15
# Breathing a quarter faster than usual gives a level of about 70, and a fifth slower one of about 30.
LEVEL_GAIN = 2.0
# Sleep and speech taught the automatic baselines of format 2, so one counts for less than a first guess.
FORMAT_2_TRUST_S = 30.0


class Baseline(BaseModel):
    """Typical values of a person's quiet, waking feature windows. `depth` is in the sensor's own units.

    `learns` says which values may still change, and `learnt_s` on how much breathing they rest.
    `outlying_s` is by how much far more stirred breathing has outlasted ordinary breathing of late, or if
    negative, far calmer breathing.
    Format 1 has no `unevenness` and does not say whether it was marked, so it is taken as marked.
    Formats 1 and 2 have no `skew`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format: int = BASELINE_FORMAT
    rate_mean_bpm: float = Field(gt=0)
    rate_sd_bpm: float = Field(ge=0)
    depth: float = Field(gt=0)
    unevenness: float = Field(gt=0)
    skew: float = Field(default=0.4, ge=0)
    learns: Literal["nothing", "unevenness", "all"] = "nothing"
    learnt_s: float = Field(default=0.0, ge=0)
    outlying_s: float = 0.0

    @classmethod
    def from_stored(cls, values: Mapping[str, object], source: object) -> Baseline:
        """Read back what `model_dump()` gave, in any release. `source` names the file in a complaint."""
        require_format(values.get("format"), BASELINE_FORMAT, f"the baseline in {source}")
        try:
            if values["format"] == BASELINE_FORMAT:
                return cls.model_validate(values)
            return _OlderBaseline.model_validate(values).migrated()
        except ValidationError as error:
            raise InputError(
                f"the baseline in {source} is damaged ({describe_invalid(error)}); mark a new one"
            ) from error

    def relative_features(self, features: Mapping[str, float], depth: float) -> dict[str, float]:
        ratios = {
            "rate_mean_rel": features["rate_mean_bpm"] / self.rate_mean_bpm,
            "rate_sd_rel": max(features["rate_sd_bpm"], MIN_RATE_SD_BPM)
            / max(self.rate_sd_bpm, MIN_RATE_SD_BPM),
            "depth_rel": depth / self.depth,
            "unevenness_rel": features["unevenness"] / self.unevenness,
        }
        return {name: min(ratio, MAX_RATIO) for name, ratio in ratios.items()}

    def level(self, features: Mapping[str, float]) -> int:
        """How activated quiet breathing is, from 0 to 100, with 50 for the baseline itself."""
        faster = math.log(features["rate_mean_bpm"] / self.rate_mean_bpm)
        more_uneven = math.log(features["unevenness"] / self.unevenness)
        return round(50 + 50 * math.tanh(LEVEL_GAIN * (faster + UNEVENNESS_IN_LEVEL * more_uneven)))


class _OlderBaseline(BaseModel):
    """A baseline of format 1 or 2."""

    model_config = ConfigDict(allow_inf_nan=False)

    rate_mean_bpm: float = Field(gt=0)
    rate_sd_bpm: float = Field(ge=0)
    depth: float = Field(gt=0)
    unevenness: float | None = None
    learns: Literal["nothing", "unevenness", "all"] = "nothing"

    def migrated(self) -> Baseline:
        values = self.model_dump() | {"learnt_s": FORMAT_2_TRUST_S}
        if self.unevenness is None:
            # Until it is learnt, the rate's variation stands in: in people the two are about equal.
            variation = max(self.rate_sd_bpm, MIN_RATE_SD_BPM) / self.rate_mean_bpm
            values |= {"unevenness": variation, "learns": "unevenness"}
        return Baseline.model_validate(values)
