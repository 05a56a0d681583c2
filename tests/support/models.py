"""Small rule tables, a rule learner that needs no compiling, and models made from them."""

import io
import json
import zipfile

import numpy as np
from hypothesis import strategies as st

from breathwise.models import Feature
from breathwise.models.rule_table import Condition, Rule, RuleTable
from breathwise.trainer.assistants import make_assistant
from breathwise.trainer.export import export_model
from breathwise.trainer.rule_classifier import RuleClassifier
from breathwise.trainer.voting import ConfidenceVotingClassifier

FEATURES = (
    Feature(name="rate", words="breathing rate", unit="per min"),
    Feature(name="spread", words="rate variability", unit="per min"),
    Feature(name="posture", words="posture", values=("sitting", "lying", "standing")),
)


class GridRules(RuleClassifier):
    """A rule for each occupied cell of a grid over the first two features. A fine grid memorises rows."""

    def __init__(self, n_levels=3, nominal_features=None, feature_ranges=None):
        self.n_levels = n_levels
        self.nominal_features = nominal_features
        self.feature_ranges = feature_ranges

    def _learn(self, training):
        n_features = min(2, training.rows.shape[1])
        cells = tuple(
            Rule(
                tuple(Condition(feature, level, self.n_levels) for feature, level in enumerate(cell)), 0, 1.0
            )
            for cell in np.ndindex((self.n_levels,) * n_features)
        )
        firing = RuleTable(cells, training.ranges, training.class_counts, "winner").firing(training.rows)
        by_class = firing.T @ np.eye(training.n_classes)[training.labels]
        rules = tuple(
            cell._replace(label=int(sums.argmax()), weight=float(sums.max() / sums.sum()))
            for cell, sums in zip(cells, by_class, strict=True)
            if sums.any()
        )
        return RuleTable(rules, training.ranges, training.class_counts, "winner")


def breathing_rows(n_rows, seed=0, noise=0.3):
    """Rows of FEATURES. Posture matters too, and GridRules cannot see it, so an assistant helps."""
    random = np.random.default_rng(seed)
    rate, spread = random.uniform(-1, 1, (2, n_rows))
    posture = random.integers(3, size=n_rows)
    arousal = 2 * rate + spread + 0.7 * np.array([1, -1, 0])[posture] + random.normal(0, noise, n_rows)
    return np.column_stack([16 + 8 * rate, 3 + 3 * spread, posture]), np.where(
        arousal > 0, "stressed", "calm"
    )


def awkward_rows(n_rows, seed, n_classes):
    """With missing values, and rounded so that many rows lie exactly on a tree's thresholds."""
    rows, labels = breathing_rows(n_rows, seed, noise=1)
    if n_classes == 3:
        labels = np.where(rows[:, 1] > 4.5, "sad", labels)
    rows[np.random.default_rng(seed).random(rows.shape) < 0.05] = np.nan
    return rows.round(1), labels


def fit_voting(rows, labels, assistant="network", **options):
    assistant = make_assistant(assistant) if isinstance(assistant, str) else assistant
    voting = ConfidenceVotingClassifier(GridRules(nominal_features=[2]), assistant, random_state=0, **options)
    return voting.fit(rows, labels)


def model_file(voting, **details):
    return export_model(voting, task="arousal", features=FEATURES, **details)


def parts_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(parts, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return content.getvalue()


def with_manifest(content, **fields):
    parts = parts_of(content)
    return zipped(parts | {"manifest.json": json.dumps(json.loads(parts["manifest.json"]) | fields)})


@st.composite
def rule_tables(draw):
    """Tables of every kind over three features. Their numbers are binary fractions, so ties are exact."""
    n_classes, pairwise = draw(st.integers(2, 4)), draw(st.booleans())
    rules = []
    for _ in range(draw(st.integers(0, 8))):
        conditions = []
        for feature in sorted(draw(st.sets(st.integers(0, 2)))):
            n_levels = draw(st.integers(2, 7))
            level, shift = draw(st.integers(0, n_levels - 1)), draw(st.integers(-8, 8)) / 16
            conditions.append(
                Condition(feature, level, n_levels, shift, draw(st.sampled_from([0, 0, 0.5, 2])))
            )
        label, rival = draw(st.permutations(range(n_classes)))[:2]
        rules.append(Rule(tuple(conditions), label, draw(st.integers(1, 8)) / 8, rival if pairwise else None))
    counts = draw(st.tuples(*[st.integers(1, 3)] * n_classes))
    ranges = ((0.0, 1.0), (-4.0, 12.0), (8.0, 10.0))
    knots = draw(st.sampled_from([(), ((0.25, 0.5, 1.0), (), (8.0, 8.25, 8.5, 9.0, 10.0))]))
    return RuleTable(tuple(rules), ranges, counts, draw(st.sampled_from(["winner", "sum"])), knots=knots)
