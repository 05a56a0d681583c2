"""A picture of recordings: the raw signal, the rate and status, the level and activity, and each state."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from breathwise.analysis.printing import shown_state
from breathwise.arrays import Floats
from breathwise.messages.reports import Reading
from breathwise.sensor.samples import Recording, Samples
from breathwise.status import Activity, Status

MAX_RECORDINGS = 12
MAX_DRAWN_SAMPLES = 20_000
PANEL_INCHES = (12, 7)
PLOT_SUFFIXES = (".png", ".pdf", ".svg")
USUAL_LEVEL = 50
STEADY_COLOUR = "#9cc7e8"
COLOUR_BY_STATUS: dict[str, str] = {
    Status.WARMING_UP: "#d9dde1",
    Status.MOVING: "#f3c98b",
    Status.NO_SIGNAL: "#c9c2e3",
    Status.SENSOR_LOST: "#eba9a3",
}
COLOUR_BY_ACTIVITY: dict[str, str] = {
    Activity.TALKING: "#f2dc8c",
    Activity.ASLEEP: "#b9c4e6",
    Activity.EXERCISE: "#b5dfc3",
}


def plot_readings(analysed: Sequence[tuple[Recording, list[Reading]]], step_s: float, path: Path) -> None:
    # Otherwise a $ in a label or a file's name would start a formula.
    with matplotlib.rc_context(
        {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    ):
        figure = Figure(figsize=(PANEL_INCHES[0], PANEL_INCHES[1] * len(analysed)), layout="constrained")
        panels = figure.subfigures(len(analysed), squeeze=False)[:, 0]
        for panel, (recording, readings) in zip(panels, analysed, strict=True):
            _draw_recording(panel, recording, readings, step_s)
        figure.savefig(path, dpi=110)


def _draw_recording(panel: SubFigure, recording: Recording, readings: list[Reading], step_s: float) -> None:
    tasks = list(readings[0].predictions) if readings else []
    signal, rate, quality, level, *by_task = panel.subplots(
        4 + len(tasks), sharex=True, height_ratios=[2, 2, 1, 1.5, *[1.5] * len(tasks)]
    )
    panel.suptitle(recording.source + (f" ({recording.person})" if recording.person else ""))
    _draw_signal(signal, recording)
    times_s = np.array([reading.t_s for reading in readings])
    rate.plot(times_s, np.array([reading.rate_bpm for reading in readings], dtype=float), ".-", markersize=3)
    rate.set(ylabel="breaths a minute", ylim=(0, 42))
    _shade(rate, times_s, step_s, [reading.status for reading in readings], COLOUR_BY_STATUS)
    quality.plot(times_s, np.array([reading.quality for reading in readings], dtype=float), color="0.35")
    quality.set(ylabel="quality", ylim=(0, 1.05))
    level.plot(times_s, np.array([reading.level for reading in readings], dtype=float), ".-", markersize=3)
    level.axhline(USUAL_LEVEL, color="0.6", linewidth=0.5)
    level.set(ylabel="level", ylim=(0, 100))
    _shade(level, times_s, step_s, [reading.activity for reading in readings], COLOUR_BY_ACTIVITY)
    for axes, task in zip(by_task, tasks, strict=True):
        _draw_states(axes, task, readings, step_s)
    began = recording.started_at
    panel.axes[-1].set_xlabel(f"seconds from {began.astimezone():%Y-%m-%d %H:%M:%S}" if began else "seconds")


def _shade(
    axes: Axes, times_s: Floats, step_s: float, names: Sequence[str | None], colours: Mapping[str, str]
) -> None:
    """Colour the background behind each run of readings whose status or activity has a colour."""
    bottom, top = axes.get_ylim()
    for name, colour in colours.items():
        if spans := _runs(times_s, step_s, [each == name for each in names]):
            words = Status(name).words if name in COLOUR_BY_STATUS else name
            axes.broken_barh(spans, (bottom, top - bottom), facecolor=colour, label=words, zorder=0)
            axes.legend(loc="upper right", ncols=len(colours), fontsize="small")


def _runs(times_s: Floats, step_s: float, is_inside: Sequence[bool]) -> list[tuple[float, float]]:
    """The start and length of each run of readings. A reading stands for the step that ends at its time."""
    edges = np.flatnonzero(np.diff([False, *is_inside, False]))
    starts_s, ends_s = times_s[edges[::2]] - step_s, times_s[edges[1::2] - 1]
    return list(zip(starts_s, ends_s - starts_s, strict=True))


def _draw_states(axes: Axes, task: str, readings: list[Reading], step_s: float) -> None:
    """A row for each state: a bar where it is the steady one, and a tick for each reading's own answer."""
    times_s = np.array([reading.t_s for reading in readings])
    states = [shown_state(reading, task) for reading in readings]
    answers = [reading.predictions[task].label for reading in readings]
    rows = sorted({name for name in [*states, *answers] if name})
    for row, name in enumerate(rows):
        spans = _runs(times_s, step_s, [state == name for state in states])
        bars = axes.broken_barh(spans, (row - 0.3, 0.6), facecolor=STEADY_COLOUR)
        answered_s = times_s[[answer == name for answer in answers]]
        (ticks,) = axes.plot(answered_s, np.full(len(answered_s), row), "|", color="0.2")
        axes.legend([ticks, bars], ["each reading", "steady"], ncols=2, fontsize="small", loc="upper right")
    axes.set_yticks(range(len(rows)), rows)
    axes.set(ylabel=task, ylim=(-0.6, len(rows) + 0.4))


def _draw_signal(axes: Axes, recording: Recording) -> None:
    samples = _thinned(recording)
    samples = samples[samples.time_s > recording.own_from_s]
    axes.plot(samples.time_s, samples.values, linewidth=0.5)
    axes.set_ylabel("I and Q" if samples.n_channels == 2 else "signal")


def _thinned(recording: Recording) -> Samples:
    """Every so many samples, of the kind that the recording starts with."""
    kept, stride = Samples.empty(), 1
    for samples in recording.chunks():
        if not len(kept) or samples.n_channels == kept.n_channels:
            kept = Samples.join([kept, samples[::stride]])
        while len(kept) > MAX_DRAWN_SAMPLES:
            kept, stride = kept[::2], 2 * stride
    return kept
