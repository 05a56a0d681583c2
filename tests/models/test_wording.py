import numpy as np
import pytest
from hypothesis import given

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


@given(rule_tables())
def test_different_terms_never_read_alike(table):
    wording = Wording(table, [Feature(name=name, words=name) for name in "abc"], "wxyz")
    terms = {term for rule in table.rules for term in rule.conditions}
    assert len(set(map(wording.condition, terms))) == len(terms)
