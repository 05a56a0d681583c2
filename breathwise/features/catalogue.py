"""The features by name, with the words and units that rules and reports use for them."""

from collections.abc import Mapping
from dataclasses import dataclass

# Raise this when a feature's values change, since models trained on the old ones no longer fit.
FEATURE_VERSION = 1


@dataclass(frozen=True)
class Description:
    words: str
    unit: str
    needs_baseline: bool = False


FEATURES: Mapping[str, Description] = {
    "rate_mean_bpm": Description("breathing rate", "per min"),
    "rate_sd_bpm": Description("rate variability", "per min"),
    "rate_mean_rel": Description("rate against baseline", "times baseline", needs_baseline=True),
    "rate_sd_rel": Description("variability against baseline", "times baseline", needs_baseline=True),
    "depth_rel": Description("depth against baseline", "times baseline", needs_baseline=True),
    "depth_cv": Description("depth variation", ""),
    "inhale_share": Description("inhale share", ""),
    "regularity": Description("regularity", ""),
    "sighs_per_min": Description("sighing", "per min"),
}

FEATURE_SETS: Mapping[str, tuple[str, ...]] = {
    "rate": ("rate_mean_bpm", "rate_sd_bpm", "rate_mean_rel", "rate_sd_rel"),
    "shape": ("depth_rel", "depth_cv", "inhale_share", "regularity", "sighs_per_min"),
    "all": tuple(FEATURES),
}
