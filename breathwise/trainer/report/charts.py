"""An evaluation's charts: inline in the report, which writes their legends, or as files with their own."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from breathwise.arrays import Floats
from breathwise.models import Feature, Model
from breathwise.models.rule_table import Rule
from breathwise.trainer.data.examples import Examples
from breathwise.trainer.evaluation.summary import Summary
from breathwise.trainer.evaluation.trial import Trial

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#c9bd1f", "#8c8c8c")
# Stands for the page's text colour, so that the charts follow a dark theme.
INK = "#010203"
SIZE_INCHES = (4.6, 2.9)
N_BINS = 30
MAX_CURVE_POINTS = 200
MAX_FEATURES_SHOWN = 12
MAX_TERMS_SHOWN = 14
GRID_POINTS = 121
# Without a date, the same evaluation gives the same files.
METADATA: dict[str, Any] = {
    "pdf": {"CreationDate": None},
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
}
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "breathwise",
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "text.parse_math": False,  # a label may hold dollar signs
    "font.size": 10.5,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK),
}


class Chart(NamedTuple):
    """A figure, with its words kept apart.

    `legend` has words for each of the figure's labelled marks, and `footnotes` go beneath them.
    """

    figure: Figure
    legend: Sequence[str] = ()
    footnotes: Sequence[str] = ()


@matplotlib.rc_context(STYLE)
def inline_svg(chart: Chart) -> Markup:
    """Users' words stay out of it, so it is safe as markup."""
    svg = _saved(chart.figure, "svg").decode()
    return Markup(svg[svg.index("<svg") :].replace(INK, "currentColor"))


@matplotlib.rc_context(STYLE)
def figure_files(
    examples: Examples, summary: Summary, trial: Trial | None, model: Model | None
) -> dict[str, bytes]:
    """Every chart as PDF and as SVG, by file name."""
    charts: dict[str, Chart] = {}
    if trial is not None:
        charts |= {
            "scores": scores_chart(summary, 1 / len(examples.classes)),
            "confidence": confidence_chart(trial),
        }
    if summary.sweep:
        charts["rules-share"] = share_chart(summary)
    for feature, chart in terms_charts(examples, summary, model) if model else ():
        chart.figure.axes[-1].set_xlabel(f"{feature.words} ({feature.unit})".removesuffix(" ()"))
        # A feature's name may be no file's name.
        charts[f"terms-{summary.features.index(feature.name) + 1}"] = chart
    files: dict[str, bytes] = {}
    for name, chart in charts.items():
        _caption(chart, summary.simulated)
        files |= {f"{name}.{kind}": _saved(chart.figure, kind, bbox_inches="tight") for kind in METADATA}
    return files


def _caption(chart: Chart, is_simulated: bool) -> None:
    axes = chart.figure.axes[-1]
    if chart.legend:
        marks, _ = axes.get_legend_handles_labels()
        chart.figure.legend(marks, chart.legend, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
    lines = [f"{number}. {text}" for number, text in enumerate(chart.footnotes, start=1)]
    chart.figure.text(0.01, 0, "\n".join(lines + ["Simulated data"] * is_simulated), va="top", size=8)


@matplotlib.rc_context(STYLE)
def scores_chart(summary: Summary, chance: float) -> Chart:
    figure, axes = _new_chart("", "balanced accuracy")
    for name, scores in summary.methods.items():
        if name != "majority" and scores.interval and scores.balanced_accuracy is not None:
            axes.plot([name, name], scores.interval, color=COLOURS[0])
            (point,) = axes.plot(name, scores.balanced_accuracy, "o", color=COLOURS[0])
    point.set_label("score")
    axes.axhline(chance, color=INK, ls=":", label="guess")
    axes.set_ylim(-0.03, 1.03)
    axes.margins(x=0.25)
    return Chart(figure, ["held out, with 95% interval", "guessing"])


@matplotlib.rc_context(STYLE)
def share_chart(summary: Summary) -> Chart:
    figure, axes = _new_chart("share decided by the rules", "score")
    shares = [1 - point.assist_share for point in summary.sweep]
    scores = {
        "balanced accuracy": [point.balanced_accuracy for point in summary.sweep],
        "accuracy": [point.accuracy for point in summary.sweep],
    }
    for (words, values), colour in zip(scores.items(), COLOURS, strict=False):
        axes.plot(shares, values, "o-", color=colour, ms=4, label=words)
    # A narrow scale would make noise look like a trend.
    low, high = axes.get_ylim()
    axes.set_ylim(max(low - 0.05, 0), min(high + 0.05, 1.01))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return Chart(figure, list(scores))


@matplotlib.rc_context(STYLE)
def confidence_chart(trial: Trial) -> Chart:
    """The rules' confidences in falling order, and how often the rules were right in each tenth."""
    figure, axes = _new_chart("held-out rows, surest first", "chance of being right")
    order = np.argsort(-trial.answers.confidence, kind="stable")
    places = np.linspace(0, 1, min(len(order), MAX_CURVE_POINTS))
    axes.plot(places, np.quantile(trial.answers.confidence, 1 - places), color=COLOURS[0], label="claimed")
    tenths = np.array_split((trial.answers.rules == trial.truth)[order], min(10, len(order)))
    centres = (np.arange(len(tenths)) + 0.5) / len(tenths)
    axes.plot(centres, [tenth.mean() for tenth in tenths], "o", color=COLOURS[1], ms=5, label="found")
    axes.set(xlim=(0, 1), ylim=(-0.03, 1.03))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return Chart(figure, ["claimed", "found, in each tenth"])


def terms_charts(examples: Examples, summary: Summary, model: Model) -> Iterator[tuple[Feature, Chart]]:
    """A chart for each of the numeric features that the rules use most."""
    table, features = model.voter.rules, model.manifest.features
    numeric = [
        term for rule in table.rules for term in rule.conditions if features[term.feature].values is None
    ]
    for column, _ in Counter(term.feature for term in numeric).most_common(MAX_FEATURES_SHOWN):
        commonest = Counter(term for term in numeric if term.feature == column).most_common(MAX_TERMS_SHOWN)
        terms = sorted(dict(commonest), key=lambda term: term.start / term.n_steps)
        values = examples.rows[:, column]
        low, high = table.ranges[column]
        if low == high:
            continue
        grid = np.linspace(low, high, GRID_POINTS)
        one_rule_each = replace(table, rules=tuple(Rule((term,), 0, 1.0) for term in terms))
        memberships = one_rule_each.firing(np.tile(grid[:, np.newaxis], len(features)))
        by_class = [values[(examples.labels == label) & np.isfinite(values)] for label in summary.classes]
        figure = _terms_figure(by_class, grid, list(memberships.T))
        texts = [model.wording.condition_with_span(term) for term in terms]
        yield features[column], Chart(figure, summary.classes, texts)


@matplotlib.rc_context(STYLE)
def _terms_figure(values_by_class: Sequence[Floats], grid: Floats, memberships: Sequence[Floats]) -> Figure:
    """A numbered row for each term's membership over `grid`, above each class's histogram."""
    figure = Figure(figsize=(SIZE_INCHES[0], 1.7 + 0.24 * len(memberships)), layout="constrained")
    terms, data = figure.subplots(2, sharex=True, height_ratios=(0.24 * len(memberships), 1.3))
    for row, membership in enumerate(memberships):
        terms.fill_between(grid, -row, 0.85 * membership - row, color=INK, alpha=0.3, lw=0)
        terms.text(-0.02, 0.1 - row, str(row + 1), ha="right", transform=terms.get_yaxis_transform())
    terms.set_ylim(1 - len(memberships), 0.9)
    terms.set_axis_off()
    edges = np.linspace(grid[0], grid[-1], N_BINS + 1)
    for index, values in enumerate(values_by_class):
        shares = np.histogram(np.clip(values, grid[0], grid[-1]), edges)[0] / max(len(values), 1)
        colour = COLOURS[index % len(COLOURS)]
        data.stairs(shares, edges, fill=True, color=colour, alpha=0.3, lw=0)
        data.stairs(shares, edges, color=colour, lw=1.3, label=f"class {index}")
    data.set(xlim=(grid[0], grid[-1]), yticks=[])
    data.spines["left"].set_visible(False)
    return figure


def _new_chart(x_words: str, y_words: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=SIZE_INCHES, layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=x_words, ylabel=y_words)
    axes.grid(axis="y", color=INK, alpha=0.12)
    return figure, axes


def _saved(figure: Figure, kind: str, **options: Any) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format=kind, transparent=True, metadata=METADATA[kind], **options)
    return stream.getvalue()
