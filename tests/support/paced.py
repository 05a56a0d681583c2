"""Labelled recordings in which the label sets the pace, so that what a model should learn is known."""

from functools import partial

import numpy as np
import pytest

from breathwise.sensor.samples import LabelSpan, Recording, Samples
from tests.support.models import GridRules

SPAN_S = 80
RATE_HZ = 5
SLOWER = {"calm": 18, "stressed": 11}
FASTER = {"calm": 11, "stressed": 18}


class QuickRules(GridRules):
    def set_params(self, progress=None, random_state=None, **parameters):
        return super().set_params(**parameters)


@pytest.fixture
def grid_rules(monkeypatch):
    """A retraining fits two dozen rule bases, and how they are searched for is tested elsewhere."""
    monkeypatch.setattr("breathwise.trainer.recipe._rule_learner", lambda *_: QuickRules())


def paced(rates_bpm, n_spans, seed, person="Ada", span_s=SPAN_S):
    """The labels of `rates_bpm` take turns."""
    random = np.random.default_rng(seed)
    labels = [list(rates_bpm)[n % len(rates_bpm)] for n in range(n_spans)]
    rates = np.array([rates_bpm[label] for label in labels]) + random.uniform(-0.7, 0.7, n_spans)
    breaths = np.cumsum(np.repeat(rates / 60 / RATE_HZ, span_s * RATE_HZ))
    values = np.sin(2 * np.pi * breaths) + random.normal(0, 0.02, len(breaths))
    samples = Samples(np.arange(len(values)) / RATE_HZ, values[:, np.newaxis])
    spans = tuple(LabelSpan("arousal", label, n * span_s, (n + 1) * span_s) for n, label in enumerate(labels))
    return Recording(f"paced-{seed}", f"paced-{seed}", partial(iter, [samples]), person, spans)
