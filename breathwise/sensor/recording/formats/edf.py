"""EDF and BDF, plain or with annotations and gaps, through edfio."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import edfio
import numpy as np

from breathwise.arrays import Floats
from breathwise.errors import InputError
from breathwise.sensor.recording.formats.signals import (
    Signal,
    choose_channels,
    length_note,
    library_faults,
    one_rate,
)
from breathwise.sensor.recording.labels import Annotation

SLAB_BYTES = 2**21
# Places in the header, from the format's specification.
START = slice(88, 184)
HEADER_BYTES = slice(184, 192)
VARIANT = slice(192, 197)
N_RECORDS = slice(236, 244)
RECORD_SECONDS = slice(244, 252)
N_SIGNALS = slice(252, 256)
FIXED_BYTES, BYTES_BEFORE_LENGTHS = 256, 216

Slab = edfio.Edf | edfio.Bdf


class _Slabs:
    """Hands edfio a few data records at a time, each as a file of its own.

    Given the path, it would map the file, and finding the annotations would bring all of it into memory.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as stream:
            fixed = stream.read(FIXED_BYTES)
            n_signals = int(fixed[N_SIGNALS]) if len(fixed) == FIXED_BYTES else 0
            self._header = bytearray(fixed + stream.read(FIXED_BYTES * max(n_signals, 0)))
        if len(self._header) < FIXED_BYTES * (1 + n_signals):
            raise InputError(f"{path} holds no samples: it ends inside its header")
        self._is_bdf = fixed.startswith(b"\xff")
        lengths = np.frombuffer(self._header, "S8", n_signals, FIXED_BYTES + BYTES_BEFORE_LENGTHS * n_signals)
        self._record_bytes = sum(map(int, lengths)) * (3 if self._is_bdf else 2)
        self._n_records = (path.stat().st_size - len(self._header)) // self._record_bytes
        # A recorder that was never stopped leaves -1, the count that it planned, or one from earlier.
        n_stated = max(int(fixed[N_RECORDS].strip(b" \0") or 0), 0)
        record_s = float(fixed[RECORD_SECONDS]) or 1.0  # it is 0 in a file of annotations alone
        self.notes = length_note(path, self._n_records * record_s, n_stated * record_s)
        self._has_gaps = fixed[VARIANT].endswith(b"+D")
        # One known start, which may have been erased for privacy, makes each slab's own start its offset.
        self._header[START] = b"01.01.0000.00.00".rjust(START.stop - START.start)
        self._header[HEADER_BYTES] = b"%-8d" % len(self._header)
        self.first = self._read(0, 1)

    def __iter__(self) -> Iterator[tuple[float, Slab]]:
        """Runs of records without a gap, each with its start in seconds."""
        step = max(SLAB_BYTES // self._record_bytes, 1)
        for record in range(0, self._n_records, step):
            yield from self._unbroken(record, min(record + step, self._n_records))

    def _unbroken(self, start: int, stop: int) -> Iterator[tuple[float, Slab]]:
        slab = self._read(start, stop)
        if not self._has_gaps:
            yield start * slab.data_record_duration, slab
        elif slab.is_continuous:
            began: datetime = self.first.startdatetime
            yield (slab.startdatetime - began).total_seconds(), slab
        else:
            yield from self._unbroken(start, (start + stop) // 2)
            yield from self._unbroken((start + stop) // 2, stop)

    def _read(self, start: int, stop: int) -> Slab:
        self._header[N_RECORDS] = b"%-8d" % (stop - start)
        with self._path.open("rb") as stream:
            stream.seek(len(self._header) + start * self._record_bytes)
            content = bytes(self._header) + stream.read((stop - start) * self._record_bytes)
        if self._is_bdf:
            return edfio.read_bdf(content, header_encoding="latin-1")
        return edfio.read_edf(content, header_encoding="latin-1")


def read_signal(path: Path, chosen: Sequence[str] | None) -> Signal:
    with library_faults(path, "EDF"):
        slabs = _Slabs(path)
        channels, notes = choose_channels(path, slabs.first.labels, chosen)
        notes += slabs.notes
        rate_hz = one_rate(path, [slabs.first.signals[index].sampling_frequency for index in channels])
        try:
            annotations = [
                Annotation(start_s + each.onset, each.duration, each.text.strip())
                for start_s, slab in slabs
                for each in slab.annotations
            ]
        except ValueError:
            annotations = []
            notes.append(f"{path}: the annotations are damaged or not UTF-8, and are left out")

    def blocks() -> Iterator[tuple[float, Floats]]:
        with library_faults(path, "EDF"):
            for start_s, slab in slabs:
                values = np.column_stack([slab.signals[index].data for index in channels])
                yield round(start_s * rate_hz, 3), values

    return Signal(rate_hz, blocks, annotations, _patient_code(slabs.first), notes)


def _patient_code(slab: Slab) -> str | None:
    """The patient's code.

    Only EDF+ sets the code apart from the name and the date of birth. X stands for unknown.
    """
    code = slab.local_patient_identification.partition(" ")[0]
    return code if slab.reserved[3:4] == "+" and code not in ("", "X") else None
