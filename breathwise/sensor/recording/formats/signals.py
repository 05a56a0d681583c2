"""What the formats share: choosing a channel, and making a recording of a signal that is read in blocks."""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from uuid import UUID

import numpy as np

from breathwise.arrays import Floats
from breathwise.errors import InputError
from breathwise.sensor.recording.columns import I_NAMES, Q_NAMES, breathing_channel, index_of, signal_key
from breathwise.sensor.recording.labels import Annotation, label_spans
from breathwise.sensor.recording.slow_signals import MIN_RATE_HZ, held_if_slow
from breathwise.sensor.recording.timing import MAX_DURATION_S
from breathwise.sensor.samples import TIME_DECIMALS, Recording, Samples

MAX_KEPT_HZ = 2560  # what the pipeline can filter; a faster signal is averaged down
AVERAGED_HZ = 100  # averaging nulls each multiple of this, which is just what would fold onto breathing


@dataclass(frozen=True)
class Signal:
    """An evenly sampled signal, with what its file says of it.

    `blocks()` gives runs of samples, each with the number of its first; a gap skips numbers.
    """

    rate_hz: float
    blocks: Callable[[], Iterator[tuple[float, Floats]]]
    annotations: Sequence[Annotation] = ()
    person: str | None = None
    notes: list[str] = field(default_factory=list)


def choose_channels(
    path: Path, names: Sequence[str], chosen: Sequence[str] | None
) -> tuple[list[int], list[str]]:
    """One channel, or I and Q, with a note if another would also have done. `chosen` is --columns."""
    if not names:
        raise InputError(f"{path} holds no signal; name the file that does")
    listing = ", ".join(f"{number} {name}" for number, name in enumerate(names, 1))
    if chosen:
        indexes = [index_of(name, names, path, listing) for name in chosen]
        if len(indexes) > 2 or len(set(indexes)) < len(indexes):
            raise InputError(f"{path} keeps its own time; give --columns CHANNEL or I,Q from: {listing}")
        return indexes, []
    i = [index for index, name in enumerate(names) if signal_key(name) in I_NAMES]
    q = [index for index, name in enumerate(names) if signal_key(name) in Q_NAMES]
    if len(i) == len(q) == 1:
        return i + q, []
    best, notes = breathing_channel(dict(enumerate(names)), path)
    if best is None:
        raise InputError(
            f"{path} has no channel named as breathing; choose with --columns CHANNEL or I,Q from: {listing}"
        )
    return [best], notes


def length_note(path: Path, held_s: float, stated_s: float | None) -> list[str]:
    """What to say of a file whose header states no length, or another than the file holds."""
    if held_s <= 0:
        raise InputError(f"{path} holds no samples; the recorder stopped before it wrote any")
    if not stated_s:
        return [f"{path} is unfinished: its header states no length. The {held_s:g} s that it holds are read"]
    if held_s > stated_s:
        return [
            f"{path} is longer than its header says, as when a recorder is not stopped: "
            f"all {held_s:g} s are read, not only {stated_s:g} s"
        ]
    if held_s < stated_s:
        return [
            f"{path} ends early, after {held_s:g} s of the {stated_s:g} s that its header states; "
            "the recorder was not stopped, or the copy is incomplete. What it holds is read"
        ]
    return []


def one_rate(path: Path, rates_hz: Sequence[float]) -> float:
    if len(set(rates_hz)) > 1:
        raise InputError(f"{path}: I and Q have different sample rates; choose others with --columns")
    if not MIN_RATE_HZ <= rates_hz[0] < math.inf:
        raise InputError(
            f"{path}: the channel has {rates_hz[0]:g} samples a second, and breathing needs 1 or more; "
            "choose a faster channel, if the file has one"
        )
    return float(rates_hz[0])


@contextmanager
def library_faults(path: Path, kind: str) -> Iterator[None]:
    """Turn a library's exception into an InputError. They meet a damaged file with any kind."""
    try:
        yield
    except (InputError, PermissionError):
        raise
    except FileNotFoundError as error:
        raise InputError(f"{error.filename} is missing; copy all files of the {kind} recording") from error
    except Exception as error:
        cause = str(error)[:120]
        raise InputError(f"{path} cannot be read as {kind} ({cause}); export it again, or as CSV") from error


def recording_of(path: Path, signal: Signal) -> Recording:
    """Read the whole signal once, so that any fault in it is reported before a sample is used."""

    def chunks() -> Iterator[Samples]:
        return filter(len, _timed(signal))

    digest, last_s = hashlib.sha256(), -math.inf
    for samples in chunks():
        if not last_s < samples.time_s[0] <= MAX_DURATION_S:
            raise InputError(f"{path}: the time jumps to {samples.time_s[0]:g} s; export it again")
        digest.update(samples.as_bytes())
        last_s = float(samples.time_s[-1])
    if last_s < 0:
        raise InputError(f"{path} holds no samples in that channel")
    spans, notes = label_spans(signal.annotations, last_s), list(signal.notes)
    if not spans and any(each.duration_s == 0 and each.text for each in signal.annotations):
        notes.append(
            f"{path}: events of duration 0 are instants and label nothing; give them their durations"
        )
    recording = Recording(
        id=str(UUID(bytes=digest.digest()[:16])),
        source=str(path),
        chunks=chunks,
        person=signal.person,
        spans=spans,
        notes=tuple(notes),
    )
    return held_if_slow(recording, signal.rate_hz)


def _timed(signal: Signal) -> Iterator[Samples]:
    factor = round(signal.rate_hz / AVERAGED_HZ) if signal.rate_hz > MAX_KEPT_HZ else 1
    rest: Floats = np.empty((0, 1))
    next_number = math.nan
    for number, values in signal.blocks():
        if number == next_number and len(rest):
            number, values = number - len(rest), np.concatenate([rest, values])
        n_points = len(values) // factor
        rest, next_number = values[n_points * factor :], number + len(values)
        # Contiguous runs, which NumPy sums many times faster than interleaved ones.
        runs = values[: n_points * factor].T.copy().reshape(values.shape[1], n_points, factor)
        means = runs.mean(axis=2, dtype=float).T
        time_s = np.round((number + factor * np.arange(n_points)) / signal.rate_hz, TIME_DECIMALS)
        yield Samples(time_s, means)[np.isfinite(means).all(axis=1)]
