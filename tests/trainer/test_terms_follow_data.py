import numpy as np
import pytest

from breathwise.models.assistant import Scaling
from breathwise.trainer import FARCHDClassifier, HEFCAClassifier
from breathwise.trainer.knots import place_knots
from breathwise.trainer.missing_codes import MissingCodeWarning, missing_codes
from breathwise.trainer.voting.scaling_fit import fit_scaling

RANDOM = np.random.default_rng(0)
RATES = RANDOM.uniform(10, 30, 300)
each_learner = pytest.mark.parametrize(
    "learner",
    [HEFCAClassifier(20, 30, random_state=0), FARCHDClassifier(n_evaluations=300, random_state=0)],
    ids=["hefca", "farchd"],
)


@each_learner
def test_a_stray_value_costs_even_terms_their_accuracy_but_not_the_default(learner):
    rows, labels = np.append(RATES, -9999)[:, np.newaxis], np.append(abs(RATES - 20) < 4, False)
    scores = {}
    for terms in ("even", "data"):
        with pytest.warns(MissingCodeWarning, match="'x0' holds -9999 in 1 of 301 rows"):
            scores[terms] = learner.set_params(terms=terms).fit(rows, labels).score(rows, labels)
    assert scores["even"] < 0.7
    assert scores["data"] > 0.93


@each_learner
def test_a_band_in_the_crowded_end_of_a_skewed_column_is_found_and_given_in_its_units(learner):
    values = np.random.default_rng(1).lognormal(0, 2, 600)
    rows, labels = values[:, np.newaxis], (values > 0.5) & (values < 3)
    assert learner.set_params(terms="data").fit(rows, labels).score(rows, labels) > 0.88
    inside = max(
        (each for each in learner.rules_as_table() if each["class"]), key=lambda each: each["weight"]
    )
    assert 0.1 < inside["low"] < 1.3 < inside["high"] < 8


def test_the_papers_hefca_has_even_terms_between_the_ends():
    table = HEFCAClassifier(10, 5, tune=False).fit(RATES[:, np.newaxis], RATES > 20).rule_table_
    assert (table.knots, table.ranges) == ((), ((RATES.min(), RATES.max()),))


@pytest.mark.parametrize(
    "values",
    [
        RATES,
        RATES[:12],
        np.append(np.zeros(5000), RATES),
        RATES.round() // 8,
        np.append(RATES, [-9999] * 100),
    ],
    ids=["plain", "few rows", "mostly zero", "few values", "many codes"],
)
def test_knots_rise_among_the_real_values(values):
    knots = np.array(place_knots(values))
    assert len(knots) >= 3
    assert np.all(np.diff(knots) > 0)
    assert 0 <= knots[0] < knots[-1] <= 30


def test_a_stray_value_that_is_no_code_sets_no_knot_even_in_a_small_table():
    assert max(place_knots(np.append(RATES[:20], 12345.6))) < 40


@pytest.mark.parametrize("codes", [[-9999], [-999, 999], [9999.9], [65535], [-1], [-9999, -99], [1e38]])
def test_customary_codes_far_from_the_rest_are_spotted(codes):
    assert missing_codes(np.array([*RATES, *codes, np.nan])) == codes


@pytest.mark.parametrize(
    "values", [range(100), range(256), range(-1, 9), [-1, 1], [-1, 0, 1], [*RATES, 5000], [9999], [np.nan]]
)
def test_honest_values_are_not(values):
    assert missing_codes(np.array(values, dtype=float)) == []


def test_a_stray_value_hardly_changes_what_the_assistant_sees():
    clean, spoilt = RATES[:, np.newaxis], np.append(RATES, -9999)[:, np.newaxis]
    scaling = Scaling.model_validate_json(fit_scaling(spoilt, ()).model_dump_json())
    np.testing.assert_allclose(scaling.apply(clean), fit_scaling(clean, ()).apply(clean), atol=0.1)
    assert -6 < scaling.apply(spoilt)[-1, 0] < -2
