"""A person's resting breathing, and features relative to it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from breathwise.errors import InputError, describe_invalid, require_format

BASELINE_FORMAT = 2
# Below this, variability is mostly timing error, and a ratio of two such values would be noise.
MIN_RATE_SD_BPM = 0.5
MIN_VARIATION = 0.04
MAX_RATIO = 100.0
MEASURES = ("rate_mean_bpm", "rate_sd_bpm", "depth", "unevenness")


class Baseline(BaseModel):
    """Typical values of restful feature windows. `depth` is in the sensor's own units.

    `learns` says which of them may still change. They rest on `learnt_s` of ordinary breathing, and
    `stirred_s` is by how much stirred breathing has outlasted ordinary breathing of late.
    Format 1 has no `unevenness` and does not say whether it was marked, so it is taken as marked.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format: int = BASELINE_FORMAT
    rate_mean_bpm: float = Field(gt=0)
    rate_sd_bpm: float = Field(ge=0)
    depth: float = Field(gt=0)
    unevenness: float | None = Field(default=None, gt=0)
    learns: Literal["nothing", "unevenness", "all"] = "nothing"
    learnt_s: float = Field(default=0.0, ge=0)
    stirred_s: float = Field(default=0.0, ge=0)

    @classmethod
    def from_stored(cls, values: Mapping[str, object], source: object) -> Baseline:
        """Read back what `model_dump()` gave; `source` names the file in any complaint."""
        require_format(values.get("format"), BASELINE_FORMAT, f"the baseline in {source}")
        try:
            return cls.model_validate({**values, "format": BASELINE_FORMAT})
        except ValidationError as error:
            raise InputError(
                f"the baseline in {source} is damaged ({describe_invalid(error)}); mark a new one"
            ) from error

    @property
    def rate_variation(self) -> float:
        return max(self.rate_sd_bpm / self.rate_mean_bpm, MIN_VARIATION)

    @property
    def resting_unevenness(self) -> float:
        """Until it is learnt, the rate's variation stands in: in people the two are about equal."""
        return self.unevenness or self.rate_variation

    def relative_features(
        self, rate_mean_bpm: float, rate_sd_bpm: float, depth: float, unevenness: float | None = None
    ) -> dict[str, float]:
        ratios = {
            "rate_mean_rel": rate_mean_bpm / self.rate_mean_bpm,
            "rate_sd_rel": max(rate_sd_bpm, MIN_RATE_SD_BPM) / max(self.rate_sd_bpm, MIN_RATE_SD_BPM),
            "depth_rel": depth / self.depth,
        }
        if unevenness is not None:
            ratios["unevenness_rel"] = unevenness / self.resting_unevenness
        return {name: min(ratio, MAX_RATIO) for name, ratio in ratios.items()}
