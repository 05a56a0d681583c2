"""WAV, as sound-card radars record it, through soundfile."""

import io
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import soundfile

from breathwise.arrays import Floats
from breathwise.sensor.recording.formats.signals import (
    Signal,
    choose_channels,
    length_note,
    library_faults,
    one_rate,
)

BLOCK_VALUES = 2**19
NAMES = {1: ["value"], 2: ["left", "right"]}
BYTES_BY_SUBTYPE = {
    "PCM_U8": 1,
    "ULAW": 1,
    "ALAW": 1,
    "PCM_16": 2,
    "PCM_24": 3,
    "PCM_32": 4,
    "FLOAT": 4,
    "DOUBLE": 8,
}
OPEN_ENDED = (0x7FFF, 0x8000, 0xFFFF)  # the high half of the size that a recorder states on a pipe
MAX_TAG_BYTES = 128  # some programs append a tag that is no chunk
FIRST_CHUNK_AT = 12
CHUNK_HEADER = struct.Struct("<4sI")
RF64_SIZES = struct.Struct("<QQ")  # of the file, and of its samples


class _SampleBytes(NamedTuple):
    """Where the samples start, how many bytes of them there are, and how many the header states, or 0."""

    start: int
    n_held: int
    n_stated: int


def read_signal(path: Path, chosen: Sequence[str] | None) -> Signal:
    with library_faults(path, "WAV"):
        info = soundfile.info(path)
        frame_bytes = info.channels * BYTES_BY_SUBTYPE.get(info.subtype, 0)
        found = _find_samples(path) if frame_bytes else None
    names = NAMES.get(info.channels) or [f"channel {number + 1}" for number in range(info.channels)]
    channels, notes = choose_channels(path, names, chosen or NAMES.get(info.channels))
    if found:
        n_held, n_stated = found.n_held // frame_bytes, found.n_stated // frame_bytes
        notes += length_note(path, n_held / info.samplerate, n_stated / info.samplerate)
    n_frames = BLOCK_VALUES // info.channels

    def past_the_header(start: int) -> Iterator[Floats]:
        """libsndfile stops where the header says, so it is handed the bytes as raw sound."""
        layout = {"samplerate": info.samplerate, "channels": info.channels, "subtype": info.subtype}
        with path.open("rb") as stream:
            stream.seek(start)
            while content := stream.read(n_frames * frame_bytes):
                yield soundfile.read(
                    io.BytesIO(content), always_2d=True, format="RAW", endian="LITTLE", **layout
                )[0]

    def blocks() -> Iterator[tuple[float, Floats]]:
        with library_faults(path, "WAV"):
            if found and found.n_held > found.n_stated:
                source = past_the_header(found.start)
            else:
                source = soundfile.blocks(path, n_frames, always_2d=True)
            for count, block in enumerate(source):
                yield count * n_frames, block[:, channels]

    return Signal(one_rate(path, [info.samplerate]), blocks, notes=notes)


def _find_samples(path: Path) -> _SampleBytes | None:
    """Walk the chunks up to the samples. A recorder writes their size only when it is stopped."""
    file_bytes, rf64_bytes = path.stat().st_size, None
    with path.open("rb") as stream:
        if stream.read(FIRST_CHUNK_AT)[:4] not in (b"RIFF", b"RF64"):
            return None
        while (chunk := _next_chunk(stream)) and chunk[0] != b"data":
            end = stream.tell() + chunk[1] + chunk[1] % 2
            if chunk[0] == b"ds64":
                _, rf64_bytes = RF64_SIZES.unpack(stream.read(RF64_SIZES.size))
            stream.seek(end)
        if chunk is None:
            return None
        start, n_stated = stream.tell(), chunk[1] if rf64_bytes is None else rf64_bytes
        n_left = file_bytes - start
        if n_stated > n_left:
            return _SampleBytes(start, n_left, 0 if n_stated >> 16 in OPEN_ENDED else n_stated)
        stream.seek(start + n_stated + n_stated % 2)
        following = _next_chunk(stream)
        is_chunk = following is not None and following[0].strip(b" _").isalnum() and following[1] <= n_left
        is_finished = is_chunk or n_left - n_stated <= MAX_TAG_BYTES
        return _SampleBytes(start, n_stated if is_finished else n_left, n_stated)


def _next_chunk(stream: BinaryIO) -> tuple[bytes, int] | None:
    """The name and size of the chunk that starts here; None at the end of the file."""
    header = stream.read(CHUNK_HEADER.size)
    return CHUNK_HEADER.unpack(header) if len(header) == CHUNK_HEADER.size else None
