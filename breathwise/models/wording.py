"""Rules in plain words, and their terms in real units."""

import math
from collections import defaultdict
from collections.abc import Sequence

from breathwise.models.manifest import Feature, RatioWords
from breathwise.models.rule_table import Condition, Rule, RuleTable

# Words follow where a term lies after tuning. Places are shares of the way along all terms, from the nearer
# end. A term that reaches an end is named by how far from it it stops holding; any other, by its middle.
END_WORDS = ((0.14, "extremely {}"), (0.2, "very {}"), (0.4, "{}"), (0.65, "on the {} side"))
INNER_WORDS = ((0.2, "quite {}"), (0.29, "fairly {}"), (0.42, "somewhat {}"), (math.inf, "mid-range"))
OPPOSITE = {"low": "high", "high": "low"}
BROAD_LEVELS = 3
# Numbers are shown to about a hundredth of the range that their feature would have at that spacing of terms.
RANGE_DIGITS = 2
SMALL_SHARE = 0.01
# A ratio is "slightly" off rest within this power of the ratio that is "much".
SLIGHTLY = 0.4


class Wording:
    """A rule table in words.

    No two terms of a feature read alike. Where terms follow the data, each shows its span.
    """

    def __init__(self, table: RuleTable, features: Sequence[Feature], classes: Sequence[str]) -> None:
        self._table, self._features, self._classes = table, features, classes
        terms = sorted({term for rule in table.rules for term in rule.conditions})
        numeric = [term for term in terms if features[term.feature].values is None]
        self._with_span = {term for term in numeric if table.knots or features[term.feature].versus_rest}
        self._texts = {
            term: self.condition_with_span(term) if term in self._with_span else self._clause(term)
            for term in terms
        }
        for namesakes in self._namesakes(set(numeric) - self._with_span):
            self._texts |= {term: f"{self._texts[term]} ({self._numbers(term)})" for term in namesakes}
        for namesakes in self._namesakes(set(numeric)):
            self._texts |= {term: f"{self._texts[term]} #{n}" for n, term in enumerate(namesakes, start=1)}

    def condition(self, term: Condition) -> str:
        return self._texts[term]

    def condition_with_span(self, term: Condition) -> str:
        """A numeric term in words. Unlike `condition`, it always shows the span."""
        return f"{self._clause(term)} ({self.span(term)})"

    def footnote(self, term: Condition) -> str | None:
        """The span of a numeric term whose `condition` does not give it in full."""
        span = None if term in self._with_span else self.span(term)
        return span and f"{self._features[term.feature].words}: {span}"

    def rule(self, rule: Rule) -> str:
        premise = " AND ".join(map(self.condition, rule.conditions)) or "anything"
        against = "" if rule.rival is None else f" rather than {self._classes[rule.rival]}"
        return f"IF {premise} THEN {self._classes[rule.label]}{against}"

    def span(self, term: Condition) -> str | None:
        """Where a numeric term holds at least half, in its feature's unit."""
        feature = self._features[term.feature]
        unit = "times" if feature.versus_rest else feature.unit
        return None if feature.values is not None else f"{self._numbers(term)} {unit}".rstrip()

    def bounds(self, term: Condition) -> tuple[float, float]:
        """`span` as numbers, infinite at an open end."""
        start, end = _places(term)
        return (
            self._table.value_at(term.feature, start) if start > 0 else -math.inf,
            self._table.value_at(term.feature, end) if end < 1 else math.inf,
        )

    def _namesakes(self, terms: set[Condition]) -> list[list[Condition]]:
        by_text = defaultdict(list)
        for term in sorted(terms):
            by_text[term.feature, self._texts[term]].append(term)
        return [terms for terms in by_text.values() if len(terms) > 1]

    def _clause(self, term: Condition) -> str:
        feature = self._features[term.feature]
        if feature.values is not None:
            return f"{feature.words} is {feature.values[term.level]}"
        if feature.versus_rest and (clause := _against_rest(feature.versus_rest, *self.bounds(term))):
            return clause
        return f"{feature.words} is {_place_words(term)}"

    def _numbers(self, term: Condition) -> str:
        start, end = _places(term)
        first, last = (self._number(term.feature, share) for share in (start, end))
        if (start <= 0) == (end >= 1):
            return f"{first} to {last}"
        under, over = ("under", "over") if term in self._with_span else ("up to", "from")
        return f"{under} {last}" if start <= 0 else f"{over} {first}"

    def _number(self, feature: int, share: float) -> str:
        value = self._table.value_at(feature, share)
        if self._features[feature].versus_rest:
            return f"{value:z.{2 if abs(value - 1) < 0.5 else 1}f}"
        near = min(max(share, SMALL_SHARE), 1 - SMALL_SHARE)
        below, above = (self._table.value_at(feature, near + side * SMALL_SHARE) for side in (-1, 1))
        width = (above - below) / (2 * SMALL_SHARE) * (1 + 1e-9)
        magnitude = math.floor(math.log10(width)) if 0 < width < math.inf else 0
        return f"{value:z.{max(RANGE_DIGITS - magnitude, 0)}f}"


def _place_words(term: Condition) -> str:
    start, end = _places(term)
    if (start <= 0) != (end >= 1):
        side, place = ("low", end) if start <= 0 else ("high", 1 - start)
        if place >= END_WORDS[-1][0] and term.plateau:
            return "not " + _phrase(END_WORDS, 1 - place).format(OPPOSITE[side])
        return _phrase(END_WORDS, place).format(side)
    middle = (start + end) / 2
    words = _phrase(INNER_WORDS, min(middle, 1 - middle)).format("low" if middle < 0.5 else "high")
    return "medium" if words == "mid-range" and term.n_levels <= BROAD_LEVELS else words


def _phrase(phrases: Sequence[tuple[float, str]], place: float) -> str:
    return next((phrase for limit, phrase in phrases if place < limit), phrases[-1][1])


def _against_rest(clauses: RatioWords, low: float, high: float) -> str | None:
    """Words that are true of every ratio from `low` to `high`, if there are any."""
    much, slightly = clauses.much, clauses.much**SLIGHTLY
    # Falling by a factor is the mirror image of rising by it.
    rising = clauses.higher, low, high
    falling = clauses.lower, 1 / high if high > 0 else math.inf, 1 / low if low > 0 else math.inf
    for clause, least, most in (rising, falling):
        if least >= 1:
            degree = _degree_words(least, most, much)
            return " ".join(clause.replace("{}", degree).split())
    if 1 / much <= low and high <= much:
        return clauses.same
    for clause, _, most in sorted((rising, falling), key=lambda side: side[2]):
        if most < math.inf:
            degree = "hardly" if most <= slightly else "not much" if most <= much else "not vastly"
            return clause.replace("{}", degree)
    return None


def _degree_words(least: float, most: float, much: float) -> str:
    """How far above rest the ratios from `least` to `most` all lie. Empty if no one word fits them all."""
    if least >= much:
        return "much"
    if most <= much**SLIGHTLY:
        return "slightly"
    return "somewhat" if most <= much else ""


def _places(term: Condition) -> tuple[float, float]:
    """Where a term starts and stops holding half, as shares of the way along its feature's terms."""
    return (term.start - 0.5) / term.n_steps, (term.end + 0.5) / term.n_steps
