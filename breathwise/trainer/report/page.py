"""Fills the report's template."""

import platform
import re
from collections.abc import Iterator
from hashlib import sha256
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from breathwise import __version__
from breathwise.models import Model
from breathwise.trainer.data.examples import Examples
from breathwise.trainer.evaluation.summary import Summary
from breathwise.trainer.evaluation.text import METHOD_WORDS, OUTCOME_WORDS, describe_hold_out
from breathwise.trainer.evaluation.trial import Trial
from breathwise.trainer.recipe import Recipe
from breathwise.trainer.report.charts import COLOURS, confidence_chart, inline_svg, share_chart, terms_charts

LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba")


class RuleRow(NamedTuple):
    """One rule as the report lists it.

    `support` is the share of rows in which the rule wins, and `precision` the share it gets right.
    """

    id: int
    conditions: list[str]
    label: str
    rival: str | None
    weight: float
    n_rows: int
    support: float
    precision: float | None


def render_report(
    examples: Examples,
    summary: Summary,
    trial: Trial | None,
    model: Model | None,
    recipe: Recipe,
    command: str,
) -> str:
    """The report as HTML.

    `model` supplies the rules on show: the one that was scored, or else one fitted to every row.
    """
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(score="{:z.2f}".format, percent="{:.0%}".format, count="{:,}".format)
    environment.filters.update(with_code=_with_code, svg=inline_svg)
    return environment.get_template("report.html").render(
        summary=summary,
        scored={name: each for name, each in summary.methods.items() if each.accuracy is not None},
        chance=1 / len(examples.classes),
        hold_out=describe_hold_out(summary),
        sources=examples.sources,
        provenance=_provenance(examples, recipe, command, is_scored_model=summary.model is not None),
        rules=list(_rule_rows(examples, model)) if model else [],
        terms_charts=list(terms_charts(examples, summary, model)) if model else [],
        share_chart=share_chart(summary) if summary.sweep else None,
        confidence_chart=confidence_chart(trial) if trial else None,
        colours=COLOURS,
        method_words=METHOD_WORDS,
        outcome_words=OUTCOME_WORDS,
        version=__version__,
    )


def _rule_rows(examples: Examples, model: Model) -> Iterator[RuleRow]:
    classes = model.manifest.classes
    deciding = model.voter.rules.decide(examples.rows).rule + 1
    for rule_id, rule in model.rules.items():
        labels = examples.labels[deciding == rule_id]
        yield RuleRow(
            id=rule_id,
            conditions=[model.wording.condition(term) for term in rule.conditions],
            label=classes[rule.label],
            rival=None if rule.rival is None else classes[rule.rival],
            weight=rule.weight,
            n_rows=len(labels),
            support=len(labels) / len(examples.labels),
            precision=float(np.mean(labels == classes[rule.label])) if len(labels) else None,
        )


def _provenance(examples: Examples, recipe: Recipe, command: str, is_scored_model: bool) -> dict[str, str]:
    """What it takes to get the same report again, and to tell whether the data has changed."""
    digest = sha256(examples.rows.tobytes() + "\n".join(examples.labels).encode()).hexdigest()
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    facts = {
        "Command": command,
        "Seed": "None: the model was trained already" if is_scored_model else str(recipe.seed),
        "Versions": f"Breathwise {__version__}, Python {platform.python_version()}, {libraries}",
        "Features": ", ".join(feature.name for feature in examples.features),
        "SHA-256 of the rows and labels": digest,
    }
    if examples.settings is not None:
        facts["Windows"] = ", ".join(f"{name} {value:g}" for name, value in examples.settings)
    return facts


def _with_code(text: str) -> Markup:
    """Messages put commands between backticks."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))
