"""Two models side by side: which labelled spans can judge them, and whether a lead is more than luck.

The windows of a span overlap and share one label, so a span is one trial, however long it is.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from scipy import stats

from breathwise.arrays import Bools, Floats
from breathwise.messages.retraining import MIN_SPANS_PER_LABEL
from breathwise.models import Model
from breathwise.trainer.data.seen import are_unseen
from breathwise.trainer.data.windows import Span, Windows
from breathwise.trainer.evaluation.scores import SIGNIFICANCE

FLIPS_AT_A_TIME = 500
SCORE_DECIMALS = 4


@dataclass(frozen=True, eq=False)
class SpanCensus:
    """Which measured spans can teach a candidate, and which are a fair test of the current model.

    `can_teach` and `is_fair` have a flag for each span. `n_spans` counts the spans of each label that a
    candidate must know, and `n_new` those that the current model has neither seen nor been corrected on.
    """

    can_teach: Bools
    is_fair: Bools
    n_spans: dict[str, int]
    n_new: dict[str, int]
    n_corrections: int
    too_rare: list[str]

    @classmethod
    def of(cls, windows: Windows, current: Model | None) -> Self:
        labels = [span.label for span in windows.spans]
        is_measured = windows.count_by_span(windows.is_measured) > 0
        is_unseen = is_measured if current is None else is_measured & are_unseen(current, windows)
        is_new = is_unseen & [not span.is_correction for span in windows.spans]
        n_spans, n_new = Counter(compress(labels, is_measured)), Counter(compress(labels, is_new))
        required = _required_labels(n_spans, () if current is None else current.manifest.classes)
        return cls(
            can_teach=is_measured & [n_spans[label] >= MIN_SPANS_PER_LABEL for label in labels],
            is_fair=is_new & [n_new[label] >= MIN_SPANS_PER_LABEL for label in labels],
            n_spans={label: n_spans[label] for label in required},
            n_new={label: n_new[label] for label in required},
            n_corrections=int(is_unseen.sum() - is_new.sum()),
            too_rare=sorted(label for label, count in n_spans.items() if count < MIN_SPANS_PER_LABEL),
        )

    @property
    def can_learn(self) -> bool:
        return len(self.n_spans) >= 2 and min(self.n_spans.values()) >= MIN_SPANS_PER_LABEL

    @property
    def can_judge(self) -> bool:
        return sum(count >= MIN_SPANS_PER_LABEL for count in self.n_new.values()) >= 2


def _required_labels(n_spans: Counter[str], known: Sequence[str]) -> list[str]:
    """A candidate must know the labels in use, and the classes that the current model knows."""
    in_use = {label for label, count in n_spans.items() if count >= MIN_SPANS_PER_LABEL}
    in_use.update(label for label, _ in n_spans.most_common(2))
    # A person who labels in words of their own need not take up the model's as well.
    has_own_words = len(in_use) >= 2 and not in_use.issubset(known)
    return sorted(in_use if has_own_words else in_use.union(known))


class Comparison(NamedTuple):
    """Balanced accuracies. `p` is the chance of so large a lead if the candidate were no better."""

    candidate: float
    current: float
    guess: float
    p: float

    @property
    def is_clear_win(self) -> bool:
        return self.p <= SIGNIFICANCE


def shares_right(model: Model, windows: Windows) -> Floats:
    """For each span, the share of its windows that get its label on a device."""
    rows = zip(windows.features(), windows.activity.tolist(), windows.labels.tolist(), strict=True)
    is_right = [
        model.manifest.answers_during(activity) and model.predict(features).label == label
        for features, activity, label in rows
    ]
    return windows.count_by_span(np.array(is_right, dtype=bool)) / windows.count_by_span()


def balancing_weights(spans: Sequence[Span]) -> Floats:
    """A weight for each span. They add up to 1, and to the same for each label."""
    sizes = Counter(span.label for span in spans)
    return np.array([1 / (len(sizes) * sizes[span.label]) for span in spans])


def compare(spans: Sequence[Span], candidate: Floats, current: Floats) -> Comparison:
    """A paired permutation test: between equal models, each span's lead could as well be the other's."""
    weights = balancing_weights(spans)
    # SciPy counts the possible flips in a float, which overflows harmlessly beyond a thousand spans.
    with np.errstate(over="ignore"):
        test = stats.permutation_test(
            (weights * (candidate - current),),
            np.sum,
            permutation_type="samples",
            alternative="greater",
            vectorized=True,
            batch=FLIPS_AT_A_TIME,
            random_state=0,
        )
    return Comparison(
        candidate=round(float(weights @ candidate), SCORE_DECIMALS),
        current=round(float(weights @ current), SCORE_DECIMALS),
        guess=1 / len({span.label for span in spans}),
        p=float(test.pvalue),
    )
