"""Rules in plain words, and their terms in real units."""

import math
from collections import defaultdict
from collections.abc import Sequence

from breathwise.models.manifest import Feature
from breathwise.models.rule_table import Condition, Rule, RuleTable

# By the number of terms that span a feature. No phrase stands twice, and narrower ends sound more extreme.
TERM_WORDS = {
    2: ("on the low side", "on the high side"),
    3: ("low", "medium", "high"),
    4: ("very low", "somewhat low", "somewhat high", "very high"),
    5: ("extremely low", "fairly low", "mid-range", "fairly high", "extremely high"),
    6: ("near its lowest", "rather low", "slightly low", "slightly high", "rather high", "near its highest"),
    7: ("at its lowest", "quite low", "a bit low", "middling", "a bit high", "quite high", "at its highest"),
}
# Numbers are shown to about a hundredth of their feature's range.
RANGE_DIGITS = 2
MAX_EXTRA_DIGITS = 15


class Wording:
    def __init__(self, table: RuleTable, features: Sequence[Feature], classes: Sequence[str]) -> None:
        self._table, self._features, self._classes = table, features, classes
        namesakes = defaultdict(list)
        for term in {term for rule in table.rules for term in rule.conditions}:
            namesakes[term.feature, self._plain_words(term)].append(term)
        self._words: dict[Condition, str] = {}
        for (_, words), terms in namesakes.items():
            self._words |= self._told_apart(words, terms)

    def condition(self, term: Condition) -> str:
        return f"{self._features[term.feature].words} is {self._words[term]}"

    def rule(self, rule: Rule) -> str:
        premise = " AND ".join(map(self.condition, rule.conditions)) or "anything"
        against = "" if rule.rival is None else f" rather than {self._classes[rule.rival]}"
        return f"IF {premise} THEN {self._classes[rule.label]}{against}"

    def span(self, term: Condition) -> str | None:
        """Where a numeric term holds at least half, in its feature's unit."""
        feature = self._features[term.feature]
        if feature.values is not None:
            return None
        low, high = self._table.ranges[term.feature]
        start, end = self._value(term, -0.5), self._value(term, 0.5)
        start_text, end_text = self._number(term, start), self._number(term, end)
        if start <= low:
            return "any value" if end >= high else f"up to {end_text} {feature.unit}".rstrip()
        text = f"from {start_text}" if end >= high else f"{start_text} to {end_text}"
        return f"{text} {feature.unit}".rstrip()

    def _plain_words(self, term: Condition) -> str:
        values = self._features[term.feature].values
        if values is not None:
            return values[term.level]
        if term.n_levels in TERM_WORDS:
            return TERM_WORDS[term.n_levels][term.level]
        return f"about {self._number(term, self._value(term))}"

    def _told_apart(self, words: str, terms: list[Condition]) -> dict[Condition, str]:
        """Tuning moves a term differently for each pair of classes; the peaks then tell the copies apart."""
        if len(terms) == 1 or self._features[terms[0].feature].values is not None:
            return dict.fromkeys(terms, words)
        for extra_digits in range(MAX_EXTRA_DIGITS):
            peaks = {term: self._number(term, self._value(term), extra_digits) for term in terms}
            if len(set(peaks.values())) == len(terms):
                break
        return {term: f"{words} (near {peak})" for term, peak in peaks.items()}

    def _value(self, term: Condition, steps_from_peak: float = 0.0) -> float:
        low, high = self._table.ranges[term.feature]
        return low + (high - low) * (term.level + term.shift + steps_from_peak) / max(term.n_levels - 1, 1)

    def _number(self, term: Condition, value: float, extra_digits: int = 0) -> str:
        low, high = self._table.ranges[term.feature]
        magnitude = math.floor(math.log10(high - low)) if 0 < high - low < math.inf else 0
        return f"{value:z.{max(RANGE_DIGITS - magnitude, 0) + extra_digits}f}"
