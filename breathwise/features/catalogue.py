"""The features by name, with the words and units that rules and reports use for them."""

from collections.abc import Mapping
from dataclasses import dataclass

# Raise this when a feature's values change, since models trained on the old ones no longer fit.
FEATURE_VERSION = 1


@dataclass(frozen=True)
class Feature:
    words: str
    unit: str
    needs_baseline: bool = False


FEATURES: Mapping[str, Feature] = {
    "rate_mean_bpm": Feature("breathing rate", "per min"),
    "rate_sd_bpm": Feature("rate variability", "per min"),
    "rate_mean_rel": Feature("rate against baseline", "times baseline", needs_baseline=True),
    "rate_sd_rel": Feature("variability against baseline", "times baseline", needs_baseline=True),
    "depth_rel": Feature("depth against baseline", "times baseline", needs_baseline=True),
    "depth_cv": Feature("depth variation", ""),
    "inhale_share": Feature("inhale share", ""),
    "regularity": Feature("regularity", ""),
    "sighs_per_min": Feature("sighing", "per min"),
}

FEATURE_SETS: Mapping[str, tuple[str, ...]] = {
    "rate": ("rate_mean_bpm", "rate_sd_bpm", "rate_mean_rel", "rate_sd_rel"),
    "shape": ("depth_rel", "depth_cv", "inhale_share", "regularity", "sighs_per_min"),
    "all": tuple(FEATURES),
}
