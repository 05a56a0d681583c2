"""The features by name, with the words and units that rules and reports use for them."""

from collections.abc import Mapping
from dataclasses import dataclass

# Raise this when a feature's values change, since models trained on the old ones no longer fit.
FEATURE_VERSION = 1


@dataclass(frozen=True)
class RatioClauses:
    """How a ratio to the baseline reads. `{}` takes a degree; "much" is fair from the ratio `much`."""

    lower: str
    same: str
    higher: str
    much: float


@dataclass(frozen=True)
class Description:
    """How a feature is named to people."""

    words: str
    unit: str
    needs_baseline: bool = False
    versus_rest: RatioClauses | None = None


def _ratio(words: str, subject: str, lower: str, same: str, higher: str, much: float) -> Description:
    versus_rest = RatioClauses(
        lower=f"{subject} is {{}} {lower} than usual",
        same=f"{subject} is about as {same} as usual",
        higher=f"{subject} is {{}} {higher} than usual",
        much=much,
    )
    return Description(f"{words} against baseline", "times baseline", True, versus_rest)


FEATURES: Mapping[str, Description] = {
    "rate_mean_bpm": Description("breathing rate", "per min"),
    "rate_sd_bpm": Description("rate variability", "per min"),
    "rate_mean_rel": _ratio("rate", "breathing", "slower", "fast", "faster", much=1.25),
    "rate_sd_rel": _ratio("variability", "the pace", "steadier", "steady", "more changeable", much=1.8),
    "depth_rel": _ratio("depth", "breathing", "shallower", "deep", "deeper", much=1.6),
    "depth_cv": Description("depth variation", ""),
    "inhale_share": Description("inhale share", ""),
    "regularity": Description("regularity", ""),
    "sighs_per_min": Description("sighing", "per min"),
    "unevenness": Description("unevenness", ""),
    "unevenness_rel": _ratio("unevenness", "breathing", "more even", "even", "more uneven", much=1.8),
}

FEATURE_SETS: Mapping[str, tuple[str, ...]] = {
    "rate": ("rate_mean_bpm", "rate_sd_bpm", "rate_mean_rel", "rate_sd_rel"),
    "shape": (
        "depth_rel",
        "depth_cv",
        "inhale_share",
        "regularity",
        "sighs_per_min",
        "unevenness",
        "unevenness_rel",
    ),
    "all": tuple(FEATURES),
}
