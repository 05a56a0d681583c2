from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from breathwise.features import FEATURES as CATALOGUE
from breathwise.models import Feature
from breathwise.models.rule_table import Condition, Rule, RuleTable
from breathwise.models.wording import Wording
from tests.support.models import FEATURES, rule_tables

RANGES = ((8.0, 24.0), (0.0, 6.0), (0.0, 2.0))


def wording_of(*terms):
    table = RuleTable(tuple(Rule((term,), 0, 1.0) for term in terms), RANGES, (1, 1), "winner")
    return Wording(table, FEATURES, ("calm", "stressed"))


def test_a_rule_reads_as_a_sentence():
    terms = Condition(0, 2, 3), Condition(1, 2, 3), Condition(2, 1, 3)
    wording = wording_of(*terms)
    assert wording.rule(Rule(terms[:2], 1, 1.0)) == (
        "IF breathing rate is high AND rate variability is high THEN stressed"
    )
    assert (
        wording.rule(Rule(terms[2:], 0, 1.0, rival=1)) == "IF posture is lying THEN calm rather than stressed"
    )
    assert wording.span(terms[2]) is None


def test_the_fourteen_terms_need_no_numbers_to_differ():
    terms = [Condition(0, level, n_levels) for n_levels in range(2, 6) for level in range(n_levels)]
    texts = set(map(wording_of(*terms).condition, terms))
    assert len(texts) == 14
    assert not any("(" in text for text in texts)


@pytest.mark.parametrize(
    ("term", "words", "span"),
    [
        (Condition(0, 0, 3), "low", "up to 12.0 per min"),
        (Condition(0, 1, 3), "medium", "12.0 to 20.0 per min"),
        (Condition(0, 1, 3, shift=0.5), "on the high side", "from 16.0 per min"),
        (Condition(0, 1, 5), "fairly low", "10.0 to 14.0 per min"),
        (Condition(0, 4, 5), "extremely high", "from 22.0 per min"),
    ],
)
def test_words_and_ranges_follow_where_a_term_lies(term, words, span):
    assert wording_of(term).condition(term) == f"breathing rate is {words}"
    assert wording_of(term).span(term) == span


def test_a_term_holds_half_at_the_ends_of_its_range():
    term = Condition(0, 2, 5, shift=0.25)
    start, _, end, *_ = wording_of(term).span(term).split()
    table = RuleTable((Rule((term,), 0, 1.0),), RANGES[:1], (1, 1), "winner")
    assert table.firing(np.array([[start], [end]], dtype=float)).ravel().tolist() == [0.5, 0.5]


def test_namesakes_show_their_ranges():
    terms = Condition(0, 2, 3), Condition(0, 2, 3, shift=-0.125)
    assert list(map(wording_of(*terms).condition, terms)) == [
        "breathing rate is high (from 20.0)",
        "breathing rate is high (from 19.0)",
    ]
    assert wording_of(*terms).condition_with_span(terms[0]) == "breathing rate is high (from 20.0 per min)"


def test_terms_that_follow_the_data_show_their_spans_in_real_units():
    terms = Condition(0, 0, 3), Condition(0, 2, 3), Condition(0, 1, 5, plateau=3)
    table = RuleTable(tuple(Rule((term,), 0, 1.0) for term in terms), RANGES[:1], (1, 1), "winner")
    wording = Wording(replace(table, knots=((8.0, 10.0, 24.0),)), FEATURES, ("calm", "stressed"))
    assert list(map(wording.condition, terms)) == [
        "breathing rate is low (under 9.00 per min)",
        "breathing rate is high (over 17.0 per min)",
        "breathing rate is not extremely low (over 8.50 per min)",
    ]


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (1.3, 9, "much faster than usual (over 1.30 times)"),
        (1.1, 9, "faster than usual (over 1.10 times)"),
        (1.1, 1.2, "somewhat faster than usual (1.10 to 1.20 times)"),
        (0.9, 1.1, "about as fast as usual (0.90 to 1.10 times)"),
        (0, 1.2, "not much faster than usual (under 1.20 times)"),
        (0.95, 9, "hardly slower than usual (over 0.95 times)"),
        (0, 0.7, "much slower than usual (under 0.70 times)"),
    ],
)
def test_a_ratio_to_rest_reads_as_a_comparison_that_is_true_of_its_whole_span(low, high, text):
    term = Condition(0, 0, 201).holding(100 * low + 0.5 if low else 0, 100 * high - 0.5)
    table = RuleTable((Rule((term,), 0, 1.0),), ((0.0, 2.0),), (1, 1), "winner")
    feature = Feature(name="rate", words="rate", versus_rest=CATALOGUE["rate_mean_rel"].versus_rest)
    assert Wording(table, [feature], "ab").condition(term) == f"breathing is {text}"


@given(rule_tables())
def test_different_terms_never_read_alike(table):
    wording = Wording(table, [Feature(name=name, words=name) for name in "abc"], "wxyz")
    terms = {term for rule in table.rules for term in rule.conditions}
    assert len(set(map(wording.condition, terms))) == len(terms)
