"""Other programs' formats. Their libraries, the `files` extra, are imported only to read such a file."""

import math
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from breathwise.errors import InputError, install_advice
from breathwise.sensor.recording.formats import bids
from breathwise.sensor.recording.formats.signals import Signal, recording_of
from breathwise.sensor.samples import Recording

# Each names a module here, with a `read_signal`.
FORMAT_BY_SUFFIX = {".edf": "edf", ".rec": "edf", ".bdf": "edf", ".wav": "wav", ".hea": "physionet"}
UNREAD_KIND_BY_SUFFIX = {".acq": "a BIOPAC AcqKnowledge file", ".mat": "a MATLAB file"}


def format_of(path: Path) -> str | None:
    """The module that reads a file of that name; None for a table."""
    if path.suffix in (".dat", ".mat", ".atr") and path.with_suffix(".hea").is_file():
        return "physionet"
    if path.suffix.lower() in UNREAD_KIND_BY_SUFFIX:
        kind = UNREAD_KIND_BY_SUFFIX[path.suffix.lower()]
        raise InputError(f"{path} is {kind}; export the breathing channel as text, CSV or EDF")
    if path.suffix.lower() == ".gz" and Path(path.stem.lower()).suffix in FORMAT_BY_SUFFIX:
        raise InputError(f"{path} is a gzipped recording; unpack it")
    if path.name.endswith("_physio.json"):
        raise InputError(f"{path} is a BIDS sidecar; name the .tsv.gz file that it describes, or the folder")
    return "bids" if bids.is_physio(path) else FORMAT_BY_SUFFIX.get(path.suffix.lower())


def read_format(kind: str, path: Path, rate_hz: float | None, chosen: Sequence[str] | None) -> Recording:
    if not path.stat().st_size:
        raise InputError(f"{path} is empty; nothing was recorded, or the copy failed")
    try:
        module = import_module(f"{__name__}.{kind}")
    except ModuleNotFoundError as error:
        raise InputError(f"{path} {install_advice('files')}") from error
    signal: Signal = module.read_signal(path, chosen)
    if rate_hz and not math.isclose(rate_hz, signal.rate_hz):
        signal.notes.append(f"{path} states {signal.rate_hz:g} samples a second, so --rate is not used")
    return recording_of(path, signal if module is bids else bids.with_companions(path, signal))
