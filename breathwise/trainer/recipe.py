"""From a user's few choices to a fitted voting classifier."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass

from breathwise.errors import InputError
from breathwise.models.familiarity import Familiarity
from breathwise.trainer.assistants import make_assistant
from breathwise.trainer.data.examples import Examples, Progress
from breathwise.trainer.evaluation.splits import held_out_unit
from breathwise.trainer.familiarity_fit import fit_familiarity
from breathwise.trainer.farchd import FARCHDClassifier, FARCHDOVOClassifier, GLFARCHDOVOClassifier
from breathwise.trainer.hefca import HEFCAClassifier
from breathwise.trainer.missing_codes import MissingCodeWarning
from breathwise.trainer.one_vs_one import OneVsOneRuleClassifier
from breathwise.trainer.rule_classifier import RuleClassifier, Terms
from breathwise.trainer.voting import ConfidenceVotingClassifier

# With fewer independent rows than this, more or longer rules only memorise them.
LARGE_DATA_ROWS = 2000
FEW_RULES = 12
RULES_PER_CLASS = 3
FEW_CONDITIONS = 3
FEW_GENERATIONS = 500
MANY_GENERATIONS = 5000
# The share of the rows that a rule must put right to be worth reading.
MIN_GAIN = 0.005
PROGRESS_EVERY_S = 5.0


@dataclass(frozen=True)
class Recipe:
    """How to learn. `paper` asks for the papers' own settings in place of those that suit the data.

    With `familiarity`, a model gives no label to breathing far outside what it was trained on.
    """

    rules: str = "hefca"
    assistant: str | None = "network"
    seed: int = 0
    paper: bool = False
    generations: int | None = None
    drop_harmful_assistant: bool = True
    familiarity: bool = True


def familiarity_for(examples: Examples, recipe: Recipe) -> Familiarity | None:
    return fit_familiarity(examples) if recipe.familiarity and not recipe.paper else None


def fit_voting(examples: Examples, recipe: Recipe, progress: Progress) -> ConfidenceVotingClassifier:
    nominal = [column for column, feature in enumerate(examples.features) if feature.values is not None]
    rules = _rule_learner(examples, recipe).set_params(
        nominal_features=nominal,
        feature_ranges=examples.ranges if recipe.paper else None,
        random_state=recipe.seed,
        progress=_now_and_then(progress),
    )
    assistant = recipe.assistant and make_assistant(recipe.assistant, random_state=recipe.seed)
    # How long each state was recorded says nothing of how often it will occur, so classes count alike.
    voting = ConfidenceVotingClassifier(
        rules,
        assistant,
        balanced=True,
        drop_harmful_assistant=recipe.drop_harmful_assistant,
        random_state=recipe.seed,
    )
    if recipe.paper:
        voting.set_params(balanced=False, gate="strength", drop_harmful_assistant=False)
    unit = held_out_unit(examples) or list(examples.groupings)[-1]
    # `caveats` says it once, with the columns' names.
    with warnings.catch_warnings(action="ignore", category=MissingCodeWarning):
        return voting.fit(examples.rows, examples.labels, None if unit == "rows" else examples.codes(unit))


def _now_and_then(progress: Progress) -> Callable[[int, int], None]:
    """Quick searches stay silent, and long ones show that they are alive."""
    due_s = time.monotonic() + PROGRESS_EVERY_S

    def report(n_done: int, n_steps: int) -> None:
        nonlocal due_s
        if time.monotonic() >= due_s:
            due_s = time.monotonic() + PROGRESS_EVERY_S
            progress(f"  searching for rules: step {n_done:,} of {n_steps:,}")

    return report


def _rule_learner(examples: Examples, recipe: Recipe) -> RuleClassifier:
    terms: Terms = "even" if recipe.paper else "data"
    match recipe.rules:
        case "hefca":
            return _hefca(examples, recipe, max(FEW_RULES, RULES_PER_CLASS * len(examples.classes)))
        case "hefca-ovo":
            return OneVsOneRuleClassifier(_hefca(examples, recipe, 2 * RULES_PER_CLASS))
        case "farchd":
            return FARCHDClassifier(fitness="accuracy" if recipe.paper else "kappa", terms=terms)
        case "farchd-ovo":
            return FARCHDOVOClassifier(terms=terms)
        case "gl-farchd-ovo":
            return GLFARCHDOVOClassifier(terms=terms)
    raise InputError(f"there are no rules called {recipe.rules!r}; see `breathwise train --help`")


def _hefca(examples: Examples, recipe: Recipe, n_rules: int) -> HEFCAClassifier:
    if recipe.paper:
        # The paper bred 5,000 generations on its public tables, and 500 in its music experiment.
        usual = MANY_GENERATIONS if examples.settings is None else FEW_GENERATIONS
        return HEFCAClassifier(n_generations=recipe.generations or usual, tune=False)
    if examples.spans.max() >= LARGE_DATA_ROWS:
        return HEFCAClassifier(n_generations=recipe.generations or MANY_GENERATIONS, balanced=True)
    return HEFCAClassifier(
        n_generations=recipe.generations or FEW_GENERATIONS,
        max_rules=n_rules,
        max_conditions=FEW_CONDITIONS,
        balanced=True,
        min_gain=MIN_GAIN,
    )
