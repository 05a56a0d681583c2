"""What `breathwise emulate` plays, and in whose voice: one stream of samples from time zero."""

import itertools
import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from breathwise.errors import InputError
from breathwise.sensor.capture import Capture, is_capture
from breathwise.sensor.emulator.voices import VOICES, CaptureVoice, Voice
from breathwise.sensor.live.receiver import MIN_GAP_S
from breathwise.sensor.recording import read_recordings
from breathwise.sensor.samples import Recording, Samples
from breathwise.sensor.simulator import ChestDisplacement, CwRadar, Person, Scene, simulate

DEFAULT_SCENES = (Scene("calm", 180.0), Scene("stressed", 180.0))

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Playlist:
    """The options of `breathwise emulate` that choose the signal and its wire format."""

    sensor: str | None = None
    source: Path | None = None
    rate_hz: float | None = None
    columns: list[str] | None = None
    scenes: Sequence[tuple[Any, float]] = ()
    seed: int = 0
    seconds: float = math.inf
    report_rate_hz: float | None = None
    dialect: str | None = None

    def __post_init__(self) -> None:
        for is_misplaced, complaint in (
            (self.report_rate_hz and self.sensor != "mr60bha2", "--report-rate needs --sensor mr60bha2"),
            (self.dialect and self.sensor != "r60abd1", "--dialect needs --sensor r60abd1"),
            (self.source and self.scenes, "--state is for the simulator; leave out --from"),
            (not self.source and (self.rate_hz or self.columns), "--rate and --columns need --from"),
        ):
            if is_misplaced:
                raise InputError(complaint)

    def voice(self) -> Voice:
        options = {name: value for name in ("report_rate_hz", "dialect") if (value := getattr(self, name))}
        if self.source and self.source.is_file() and is_capture(self.source) and not options:
            capture = Capture(self.source)
            if self.sensor is None or capture.kind in (self.sensor, None):
                return CaptureVoice(capture, self.seconds)
        chunks, simulated = self._signal()
        return VOICES[self.sensor or "text"](_until(chunks, self.seconds), simulated=simulated, **options)

    def _signal(self) -> tuple[Iterable[Samples], bool]:
        if self.source:
            recordings = read_recordings(self.source, rate_hz=self.rate_hz, columns=self.columns)
            for note in dict.fromkeys(note for recording in recordings for note in recording.notes):
                log.warning("%s: %s", self.source, note)
            return in_turn(recordings), any(recording.simulated for recording in recordings)
        script = list(itertools.starmap(Scene, self.scenes)) or itertools.cycle(DEFAULT_SCENES)
        front_end = CwRadar() if self.sensor in (None, "text") else ChestDisplacement()
        return simulate(Person.random(self.seed), script, front_end=front_end, seed=self.seed), True


def _until(chunks: Iterable[Samples], end_s: float) -> Iterator[Samples]:
    for chunk in filter(len, chunks):
        yield chunk[chunk.time_s <= end_s]
        if chunk.time_s[-1] >= end_s:
            return


def in_turn(recordings: Sequence[Recording]) -> Iterator[Samples]:
    """The recordings' samples one after the other, with a gap between them."""
    next_start_s = 0.0
    for recording in recordings:
        shift_s: float | None = None
        for chunk in filter(len, recording.chunks()):
            shift_s = next_start_s - float(chunk.time_s[0]) if shift_s is None else shift_s
            next_start_s = float(chunk.time_s[-1]) + shift_s + MIN_GAP_S
            yield Samples(chunk.time_s + shift_s, chunk.values)
