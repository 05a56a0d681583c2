"""Rules in plain words, and their terms in real units."""

import math
from collections import defaultdict
from collections.abc import Sequence

from breathwise.models.manifest import Feature
from breathwise.models.rule_table import Condition, Rule, RuleTable

# Words follow where a term lies after tuning. Places are shares of the range, counted from the nearer end.
# A term that reaches an end is named by how far from it it stops holding; any other, by its peak.
END_WORDS = ((0.14, "extremely {}"), (0.2, "very {}"), (0.4, "{}"), (math.inf, "on the {} side"))
INNER_WORDS = ((0.2, "quite {}"), (0.29, "fairly {}"), (0.42, "somewhat {}"), (math.inf, "mid-range"))
BROAD_LEVELS = 3
# Numbers are shown to about a hundredth of their feature's range.
RANGE_DIGITS = 2


class Wording:
    """No two terms of a feature read alike."""

    def __init__(self, table: RuleTable, features: Sequence[Feature], classes: Sequence[str]) -> None:
        self._table, self._features, self._classes = table, features, classes
        terms = sorted({term for rule in table.rules for term in rule.conditions})
        self._words = {term: self._plain_words(term) for term in terms}
        for namesakes in self._namesakes():
            self._words |= {term: f"{self._words[term]} ({self._bounds(term)})" for term in namesakes}
        for namesakes in self._namesakes():
            self._words |= {term: f"{self._words[term]} #{n}" for n, term in enumerate(namesakes, start=1)}

    def condition(self, term: Condition) -> str:
        return f"{self._features[term.feature].words} is {self._words[term]}"

    def condition_with_span(self, term: Condition) -> str:
        """For a numeric term. Unlike `condition`, it shows the span whether or not a namesake needs it."""
        return f"{self._features[term.feature].words} is {self._plain_words(term)} ({self.span(term)})"

    def rule(self, rule: Rule) -> str:
        premise = " AND ".join(map(self.condition, rule.conditions)) or "anything"
        against = "" if rule.rival is None else f" rather than {self._classes[rule.rival]}"
        return f"IF {premise} THEN {self._classes[rule.label]}{against}"

    def span(self, term: Condition) -> str | None:
        """Where a numeric term holds at least half, in its feature's unit."""
        feature = self._features[term.feature]
        return None if feature.values is not None else f"{self._bounds(term)} {feature.unit}".rstrip()

    def _namesakes(self) -> list[list[Condition]]:
        by_words = defaultdict(list)
        for term, words in self._words.items():
            if self._features[term.feature].values is None:
                by_words[term.feature, words].append(term)
        return [terms for terms in by_words.values() if len(terms) > 1]

    def _plain_words(self, term: Condition) -> str:
        values = self._features[term.feature].values
        if values is not None:
            return values[term.level]
        start, peak, end = _places(term)
        if (start <= 0) != (end >= 1):
            side, place, phrases = ("low", end, END_WORDS) if start <= 0 else ("high", 1 - start, END_WORDS)
        else:
            side, place, phrases = "low" if peak < 0.5 else "high", min(peak, 1 - peak), INNER_WORDS
        words = next(phrase for limit, phrase in phrases if place < limit).format(side)
        return "medium" if words == "mid-range" and term.n_levels <= BROAD_LEVELS else words

    def _bounds(self, term: Condition) -> str:
        low, high = self._table.ranges[term.feature]
        magnitude = math.floor(math.log10(high - low)) if 0 < high - low < math.inf else 0
        start, _, end = _places(term)
        first, last = (
            f"{low + (high - low) * at:z.{max(RANGE_DIGITS - magnitude, 0)}f}" for at in (start, end)
        )
        if (start <= 0) == (end >= 1):
            return f"{first} to {last}"
        return f"up to {last}" if start <= 0 else f"from {first}"


def _places(term: Condition) -> tuple[float, float, float]:
    """Where a term starts to hold half, peaks, and stops holding half, as shares of its feature's range."""
    peak, n_steps = term.level + term.shift, max(term.n_levels - 1, 1)
    return (peak - 0.5) / n_steps, peak / n_steps, (peak + 0.5) / n_steps
