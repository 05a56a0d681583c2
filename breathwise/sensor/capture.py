"""Raw captures: a port's bytes with their arrival times, to replay exactly what a daemon heard.

The file is a line of magic, a line of JSON, then records: seconds since the start (float64), a length
(uint32), both little-endian, and so many bytes. An empty record marks a new connection.
"""

import hashlib
import json
import logging
import os
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

from breathwise.errors import InputError, require_format
from breathwise.sensor.live.receiver import Receiver
from breathwise.sensor.samples import Recording, Samples

MAGIC = b"breathwise capture\n"
FORMAT = 1
RECORD = struct.Struct("<dI")
MAX_CAPTURE_BYTES = 64 * 2**20
MAX_RECORD_BYTES = 2**20
MAX_HEADER_BYTES = 4096
MAX_ARRIVAL_S = 10**8

log = logging.getLogger(__name__)


class CaptureWriter:
    """Writes a capture, from a thread of its own so that a slow disk never holds up the port."""

    def __init__(self, path: Path, kind: str, max_bytes: int = MAX_CAPTURE_BYTES) -> None:
        if path.exists():
            raise InputError(f"{path} exists already; give the capture a new name")
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"cannot write the capture {path}; choose a folder that exists and is writable")
        self._path = path
        self._kind = kind
        self._room_bytes = max_bytes
        self._start_s: float | None = None
        self._has_failed = False
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="capture")

    def write(self, data: bytes, arrival_s: float) -> None:
        """Add a record; empty `data` marks a new connection."""
        if self._room_bytes < 0:
            return
        header = b""
        if self._start_s is None:
            self._start_s = arrival_s
            fields = {"format": FORMAT, "sensor": self._kind, "started_at": datetime.now(UTC).isoformat()}
            header = MAGIC + json.dumps(fields).encode() + b"\n"
        record = header + RECORD.pack(arrival_s - self._start_s, len(data)) + data
        self._room_bytes -= len(record)
        if self._room_bytes < 0:
            log.warning("The capture %s has reached its size limit and ends here", self._path)
        else:
            self._thread.submit(self._append, record)

    def _append(self, record: bytes) -> None:
        if self._has_failed:
            return
        try:
            self._path.touch(mode=0o600)
            with self._path.open("ab") as stream:
                stream.write(record)
        except OSError as error:
            self._has_failed = True
            log.warning("The capture %s ends here: %s", self._path, error.strerror)

    def close(self) -> None:
        self._room_bytes = -1
        self._thread.shutdown()


def is_capture(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC


class Capture:
    """A capture file, decoded once to learn its sensor's `kind` (None if no sensor is recognised)."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as stream:
            stream.seek(len(MAGIC))
            try:
                header = dict(json.loads(stream.readline(MAX_HEADER_BYTES)))
            except (ValueError, TypeError) as error:
                raise InputError(f"{path}: the capture's header is damaged; capture again") from error
            self._records_from = stream.tell()
        require_format(header.get("format"), FORMAT, path)
        self._configured_kind = str(header.get("sensor"))
        self.kind: str | None = None
        self._is_simulated = self._has_samples = False
        self._complaint = ""
        receiver = Receiver(self._configured_kind)
        for chunks in self._decode(receiver):
            self._has_samples |= bool(chunks)
            if receiver.decoder and receiver.is_recognised:
                self.kind = receiver.decoder.kind
                self._is_simulated |= receiver.decoder.is_simulated
            self._complaint = receiver.clock.complaint() or self._complaint

    def records(self) -> Iterator[tuple[float, bytes]]:
        """Arrival times and bytes. A last record that a power cut has torn is left out."""
        with self.path.open("rb") as stream:
            stream.seek(self._records_from)
            last_s = 0.0
            while len(head := stream.read(RECORD.size)) == RECORD.size:
                arrival_s, length = RECORD.unpack(head)
                if length > MAX_RECORD_BYTES or not last_s <= arrival_s < MAX_ARRIVAL_S:
                    place = stream.tell() - RECORD.size
                    raise InputError(
                        f"{self.path} is damaged at byte {place}; `head -c {place}` keeps the rest"
                    )
                if len(data := stream.read(length)) == length:
                    yield arrival_s, data
                last_s = arrival_s

    def _decode(self, receiver: Receiver) -> Iterator[list[Samples]]:
        for arrival_s, data in self.records():
            if not data:
                receiver.restart()
            yield receiver.feed(data, arrival_s)

    def recording(self) -> Recording:
        if not self._has_samples:
            raise InputError(
                f"{self.path} holds no breathing waveform; `breathwise probe` on the port says what is wrong"
            )
        if self._complaint:
            log.warning("The radar captured in %s %s", self.path, self._complaint)
        with self.path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").digest()
        return Recording(
            id=str(UUID(bytes=digest[:16])),
            source=str(self.path),
            chunks=lambda: (
                chunk for chunks in self._decode(Receiver(self._configured_kind)) for chunk in chunks
            ),
            simulated=self._is_simulated,
        )
