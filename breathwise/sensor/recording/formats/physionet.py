"""PhysioNet's WFDB records, with their annotation files, through wfdb."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import wfdb
from wfdb.io.annotation import proc_ann_bytes

from breathwise.arrays import Floats
from breathwise.errors import InputError
from breathwise.sensor.recording.columns import DEFAULT_TASK
from breathwise.sensor.recording.formats.signals import (
    Signal,
    choose_channels,
    length_note,
    library_faults,
    one_rate,
)
from breathwise.sensor.recording.labels import Annotation

BLOCK_VALUES = 2**20
MAX_ANNOTATION_BYTES = 20 * 10**6
END_OF_ANNOTATIONS = b"\0\0"
OTHER_SUFFIXES = {
    ".hea", ".dat", ".mat", ".edf", ".bdf", ".wav", ".csv", ".tsv", ".txt", ".json", ".xws", ".sqlite",
    ".bwm", ".png", ".pdf", ".xlsx", ".zip", ".gz", ".npy", ".npz", ".md", ".log", ".html",
}  # fmt: skip
DIFFERENCES = "8"  # a sample format that can be read only from its start
# Annotation codes: a comment, a change of rhythm, and the end of a waveform.
NOTE, RHYTHM, END = 22, 28, 40
BYTES_BY_FORMAT = {
    "8": 1,
    "16": 2,
    "24": 3,
    "32": 4,
    "61": 2,
    "80": 1,
    "160": 2,
    "212": 3 / 2,
    "310": 4 / 3,
    "311": 4 / 3,
}
DEFAULT_FRAME_HZ = 250
MAX_PADDING_BYTES = 1024  # old programs fill a signal file's last block
_COMMAND_LINE = re.compile(r"\S+ (.* )?--?[A-Za-z]\b.*")


def read_signal(path: Path, chosen: Sequence[str] | None) -> Signal:
    header_path = path.with_suffix(".hea")
    with library_faults(header_path, "WFDB"), _plain_record(header_path) as name:
        header = wfdb.rdheader(name, rd_segments=True)
    names = [each or "" for each in header.sig_name or ()]
    if len(names) != header.n_sig:
        raise InputError(f"{header_path} describes only {len(names)} of its {header.n_sig} signals; mend it")
    channels, notes = choose_channels(path, names, chosen)
    is_segmented = isinstance(header, wfdb.MultiRecord)
    layout = next(filter(None, header.segments)) if is_segmented else header
    per_frame = [count or 1 for count in layout.samps_per_frame]
    rate_hz = one_rate(path, [header.fs * per_frame[index] for index in channels])
    files = [header_path.with_name(each) for each in layout.file_name]
    signal_file = header_path if is_segmented else files[channels[0]]
    if is_segmented:
        n_frames = sum(header.seg_len)
    else:
        with library_faults(signal_file, "WFDB"):
            n_frames = _count_frames(header, channels[0], signal_file)
        # The format allows a header to state no length.
        stated_s = (header.sig_len or n_frames) / header.fs
        notes += length_note(signal_file, n_frames / header.fs, stated_s)

    def blocks() -> Iterator[tuple[float, Floats]]:
        step = n_frames if DIFFERENCES in layout.fmt else BLOCK_VALUES // sum(per_frame) + 1
        with library_faults(signal_file, "WFDB"), _plain_record(header_path, n_frames) as name:
            for start in range(0, n_frames, step):
                record = wfdb.rdrecord(
                    name, start, min(start + step, n_frames), channels, smooth_frames=False
                )
                yield start * per_frame[channels[0]], np.column_stack(record.e_p_signal)

    return Signal(rate_hz, blocks, _annotations(header_path, files, header.fs, notes), notes=notes)


@contextmanager
def _plain_record(header_path: Path, n_frames: int | None = None) -> Iterator[str]:
    """The name of a copy of the record whose headers have no date, and state `n_frames` if that is given.

    wfdb reads headers only from files, refuses a date in any form but one, and trusts the stated length.
    """
    with TemporaryDirectory() as name:
        folder = Path(name)
        for part in _copy_header(header_path, folder, n_frames):
            if (segment := header_path.with_name(f"{part}.hea")).is_file() and segment != header_path:
                _copy_header(segment, folder, None)
        try:
            yield str(folder / header_path.stem)
        except FileNotFoundError as error:
            error.filename = header_path.with_name(Path(error.filename).name)
            raise


def _copy_header(header_path: Path, folder: Path, n_frames: int | None) -> set[str]:
    """Copy a header and link its signal files. Returns the names of those files, or of its segments."""
    lines = (line.strip() for line in header_path.read_text("ascii", errors="ignore").splitlines())
    if not (described := [line for line in lines if line and not line.startswith("#")]):
        raise InputError(f"{header_path} describes no record; export it again")
    record_line, *parts = described
    fields = record_line.split()[:4]  # the name, the number of signals, the rate and the length
    if n_frames:
        fields[2:] = [fields[2] if fields[2:] else str(DEFAULT_FRAME_HZ), str(n_frames)]
    (folder / header_path.name).write_text("\n".join([" ".join(fields), *parts]), "ascii")
    names = {Path(line.split()[0]).name for line in parts}
    for name in names:
        if header_path.with_name(name).is_file() and not (folder / name).exists():
            (folder / name).symlink_to(header_path.with_name(name).absolute())
    return names


def _count_frames(header: wfdb.Record, channel: int, signal_file: Path) -> int:
    """How many frames the channel's file holds, whatever the header says."""
    n_stated: int = header.sig_len or 0
    if header.fmt[channel] not in BYTES_BY_FORMAT:  # it is compressed
        if not n_stated:
            raise InputError(f"{signal_file} is compressed, so its header must state its length; add that")
        return n_stated
    sharing = [index for index, name in enumerate(header.file_name) if name == signal_file.name]
    frame_bytes = BYTES_BY_FORMAT[header.fmt[channel]] * sum(header.samps_per_frame[k] or 1 for k in sharing)
    n_bytes = signal_file.stat().st_size - (header.byte_offset[channel] or 0)
    is_padded = n_stated > 0 and 0 <= n_bytes - n_stated * frame_bytes <= MAX_PADDING_BYTES
    return n_stated if is_padded else int(n_bytes / frame_bytes)


def _annotations(
    header_path: Path, signal_files: list[Path], frame_hz: float, notes: list[str]
) -> list[Annotation]:
    """The labels in a record's annotation files.

    An annotator's name, such as `atr`, is the file's suffix. Several that hold labels are a task each.
    """
    by_annotator = {}
    for path in sorted(header_path.parent.iterdir()):
        is_own = path.stem == header_path.stem and path.suffix and path not in signal_files
        if is_own and path.is_file() and path.suffix.lower() not in OTHER_SUFFIXES:
            try:
                annotations = _read_annotations(path, frame_hz, notes)
            except InputError as error:
                notes.append(f"no labels are read: {error}")
                continue
            if any(each.text for each in annotations):
                by_annotator[path.suffix[1:]] = annotations
    return [
        replace(each, task=annotator if len(by_annotator) > 1 else DEFAULT_TASK)
        for annotator, annotations in by_annotator.items()
        for each in annotations
    ]


class _Entry(NamedTuple):
    sample: int
    code: int
    text: str


def _read_annotations(path: Path, frame_hz: float, notes: list[str]) -> list[Annotation]:
    entries, stated_hz = _read_entries(path)
    comments = _comments_among(entries)
    if comments:
        notes.append(f"{path}: comments such as {min(comments).text!r} are not read as labels")
    annotations = []
    for entry in entries:
        if entry not in comments and (entry.text or entry.code in (NOTE, RHYTHM, END)):
            text = "" if _ends_episode(entry) else entry.text.removeprefix("(")
            annotations.append(Annotation(entry.sample / (stated_hz or frame_hz), None, text))
    return annotations


def _read_entries(path: Path) -> tuple[list[_Entry], float | None]:
    """The file's entries without its own definitions, and its time resolution if it states one.

    `wfdb.rdann` would drop a note on the first sample, where the first label usually is.
    """
    if path.stat().st_size > MAX_ANNOTATION_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_ANNOTATION_BYTES // 10**6} MB for annotations")
    with library_faults(path, "WFDB annotations"):
        if not (content := path.read_bytes()).endswith(END_OF_ANNOTATIONS):
            raise ValueError("it has no end mark")
        samples, codes, *_, texts = proc_ann_bytes(np.frombuffer(content, np.uint8).reshape(-1, 2), None)
    entries, stated_hz, is_defining = [], None, False
    for sample, code, raw_text in zip(samples, codes, texts, strict=True):
        text = raw_text.strip("\0 \r\n")
        if text.startswith("## "):
            if stated := re.search(r"time resolution: *(\d+\.?\d*)", text):
                stated_hz = float(stated[1])
            is_defining = text == "## annotation type definitions"
        elif code and not is_defining:
            entries.append(_Entry(sample, code, text))
    return entries, stated_hz


def _ends_episode(entry: _Entry) -> bool:
    """By custom "(rest" begins an episode, and "rest)" ends it."""
    return entry.code == END or (entry.text.endswith(")") and "(" not in entry.text)


def _comments_among(entries: list[_Entry]) -> set[_Entry]:
    """The notes that are an annotator's remarks. Any other note is a label."""
    texts = [entry for entry in entries if entry.text]
    plain = {each for each in texts if each.code == NOTE and each.text[0] != "(" and not _ends_episode(each)}
    marks_episodes = any(entry.text.startswith("(") for entry in texts)
    # A beat detector signs its file at the start, and has nothing else to say.
    has_beats = any(not entry.text and entry.code not in (NOTE, RHYTHM, END) for entry in entries)
    if marks_episodes or (has_beats and all(entry.sample == 0 for entry in texts)):
        return plain
    return {each for each in plain if each.text.startswith("#") or _COMMAND_LINE.fullmatch(each.text)}
