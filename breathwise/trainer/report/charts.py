"""The report's charts, as inline SVG. Users' words stay out of them: the page writes the legends."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from breathwise.arrays import Floats
from breathwise.trainer.evaluation.summary import Summary
from breathwise.trainer.evaluation.trial import Trial

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#c9bd1f", "#8c8c8c")
# Stands for the page's text colour, so that the charts follow a dark theme.
INK = "#010203"
SIZE_INCHES = (4.6, 2.9)
N_BINS = 30
MAX_CURVE_POINTS = 200
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "breathwise",
    "font.size": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK),
}


@matplotlib.rc_context(STYLE)
def share_chart(summary: Summary) -> Markup:
    figure, axes = _new_chart("share decided by the rules", "score")
    shares = [1 - point.assist_share for point in summary.sweep]
    axes.plot(shares, [point.balanced_accuracy for point in summary.sweep], "o-", color=COLOURS[0], ms=4)
    axes.plot(shares, [point.accuracy for point in summary.sweep], "o-", color=COLOURS[1], ms=4)
    # A narrow scale would make noise look like a trend.
    low, high = axes.get_ylim()
    axes.set_ylim(max(low - 0.05, 0), min(high + 0.05, 1.01))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return _as_svg(figure)


@matplotlib.rc_context(STYLE)
def confidence_chart(trial: Trial) -> Markup:
    """The rules' confidences in falling order, and how often the rules were right in each tenth."""
    figure, axes = _new_chart("held-out rows, surest first", "chance of being right")
    order = np.argsort(-trial.answers.confidence, kind="stable")
    places = np.linspace(0, 1, min(len(order), MAX_CURVE_POINTS))
    axes.plot(places, np.quantile(trial.answers.confidence, 1 - places), color=COLOURS[0])
    tenths = np.array_split((trial.answers.rules == trial.truth)[order], min(10, len(order)))
    centres = (np.arange(len(tenths)) + 0.5) / len(tenths)
    axes.plot(centres, [tenth.mean() for tenth in tenths], "o", color=COLOURS[1], ms=5)
    axes.set(xlim=(0, 1), ylim=(-0.03, 1.03))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return _as_svg(figure)


@matplotlib.rc_context(STYLE)
def terms_chart(values_by_class: Sequence[Floats], grid: Floats, memberships: Sequence[Floats]) -> Markup:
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
        data.stairs(shares, edges, color=colour, lw=1.3)
    data.set(xlim=(grid[0], grid[-1]), yticks=[])
    data.spines["left"].set_visible(False)
    return _as_svg(figure)


def _new_chart(x_words: str, y_words: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=SIZE_INCHES, layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=x_words, ylabel=y_words)
    axes.grid(axis="y", color=INK, alpha=0.12)
    return figure, axes


def _as_svg(figure: Figure) -> Markup:
    stream = io.StringIO()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(stream, format="svg", transparent=True, metadata=no_metadata)
    svg = stream.getvalue()
    return Markup(svg[svg.index("<svg") :].replace(INK, "currentColor"))
