"""Plays a voice on a pseudo-terminal or a TCP port, on time and without losing a byte."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from breathwise.errors import InputError
from breathwise.sensor.emulator.listener import Listener
from breathwise.sensor.emulator.terminal import Terminal
from breathwise.sensor.emulator.voices import Voice
from breathwise.sensor.live.clock_check import REPLAY_SPEED
from breathwise.sensor.protocols.decoder import REPLAY_MARK

TICK_S = 0.01
IDLE_S = 0.05
FLUSH_WAIT_S = 1.0  # a reader such as `cat` never flushes
MAX_BATCH_BYTES = 16_384
MAX_BATCH_S = 2.0  # of signal, so that what a slow source has given does not wait for more
MAX_LATENESS_S = 1.0
# Any slower replay could be taken for a wrong clock, at least on a busy machine, so it says what it is.
UNMISTAKABLE_SPEED = 10 * REPLAY_SPEED
REPLAY_LINE = f"# {REPLAY_MARK}\n".encode()
_WRONG_BAUD = bytes(0x80 | byte << 3 & 0xF8 for byte in range(256))


class _Stopped(Exception):
    pass


class Emulator:
    """A serial port with a radar behind it.

    `link` is a symbolic link to the port, a name that stays the same from one emulator to the next. With
    `baud`, a reader at any other speed gets garbage, as on a wire. With `listen`, a HOST:PORT, it is a
    TCP bridge instead, and `path` is its `socket://` address. `speed` may be assigned from another thread
    while a voice that sends its time is played.

        with Emulator() as emulator:
            print(emulator.path)
            emulator.play(TextVoice(chunks), speed=20)
    """

    def __init__(
        self, link: Path | None = None, baud: int | None = None, *, listen: str | None = None
    ) -> None:
        if listen is not None and (link or baud):
            raise InputError("--link and --baud are for a serial port; leave them out with --listen")
        if link and link.exists() and not link.is_symlink():
            raise InputError(f"{link} exists and is no symbolic link; give --link another path")
        self._terminal = Terminal() if listen is None else Listener(listen)
        self._link = link
        self._baud = baud
        self._is_stopping = False
        self.speed = self._speed_in_use = 1.0
        self._start_s = 0.0
        self._replies = self._notice = b""
        if link:
            try:
                link.unlink(missing_ok=True)
                link.symlink_to(self._terminal.path)
            except OSError as error:
                self._terminal.close()
                raise InputError(f"cannot make the link {link}: {error.strerror}") from error
        self.path = str(link or self._terminal.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def play(self, voice: Voice, speed: float = 1.0) -> None:
        """Wait for a reader, play to the end and return once all is read, or after `stop`.

        Time stands still while there is no reader, or one that does not read.
        """
        self._prepare(voice, speed)
        self._play_to_end(voice)

    @contextmanager
    def playing(self, voice: Voice, speed: float = 1.0) -> Iterator[threading.Thread]:
        """Play in a thread until the block ends."""
        self._prepare(voice, speed)
        thread = threading.Thread(target=self._play_to_end, args=(voice,), name="emulator")
        thread.start()
        try:
            yield thread
        finally:
            self.stop()
            thread.join()

    def _prepare(self, voice: Voice, speed: float) -> None:
        voice.require_speed(speed)
        self.speed = self._speed_in_use = speed
        self._notice = REPLAY_LINE if speed != 1 and speed < UNMISTAKABLE_SPEED else b""

    def _play_to_end(self, voice: Voice) -> None:
        try:
            self._await_reader(voice)
            self._start_s = time.monotonic()
            self._play(voice)
            self._drain()
        except _Stopped:
            pass

    def stop(self) -> None:
        """Make `play` return; safe from another thread or a signal handler."""
        self._is_stopping = True

    def close(self) -> None:
        """Unplug the radar."""
        if self._link and self._link.is_symlink() and str(self._link.readlink()) == self._terminal.path:
            self._link.unlink()
        self._terminal.close()

    def _played_s(self) -> float:
        """How much of the signal is due by now. A new speed goes on from the same place."""
        now_s, speed = time.monotonic(), self.speed
        played_s = (now_s - self._start_s) * self._speed_in_use
        if speed != self._speed_in_use:
            self._start_s, self._speed_in_use = now_s - played_s / speed, speed
        return played_s

    def _play(self, voice: Voice) -> None:
        batch = bytearray()
        reached_s = 0.0
        for time_s, packet in voice.packets():
            if time_s > reached_s or len(batch) >= MAX_BATCH_BYTES:
                self._send(voice, bytes(batch))
                batch.clear()
                while (early_s := (time_s - self._played_s()) / self._speed_in_use) > 0:
                    self._sleep(min(max(early_s, TICK_S), IDLE_S))
                    self._send(voice, b"")
                if -early_s > MAX_LATENESS_S:  # catching up would flood a reader that times by arrival
                    self._start_s -= early_s
                reached_s = min(self._played_s(), time_s + MAX_BATCH_S)
            batch += packet
        self._send(voice, bytes(batch))

    def _send(self, voice: Voice, data: bytes) -> None:
        self._attend(voice)
        data = self._take_replies() + data
        while data:
            is_garbled = self._baud and self._baud != self._terminal.reader_baud()
            data = data[self._terminal.send(data.translate(_WRONG_BAUD) if is_garbled else data, IDLE_S) :]
            if data and self._attend(voice):
                data = self._take_replies() + data

    def _take_replies(self) -> bytes:
        replies, self._replies = self._replies, b""
        return replies

    def _attend(self, voice: Voice) -> bool:
        """Listen to the reader, waiting for one if need be, and say whether it is a new one."""
        self._sleep(0)
        if self._terminal.has_reader():
            return self._hear(voice)
        left_s = time.monotonic()
        self._await_reader(voice)
        self._start_s += time.monotonic() - left_s
        return True

    def _hear(self, voice: Voice) -> bool:
        has_flushed, commands = self._terminal.receive()
        if has_flushed:
            self._replies = voice.greeting() + self._notice
        self._replies += voice.answer(commands) if commands else b""
        return has_flushed

    def _await_reader(self, voice: Voice) -> None:
        """Wait until a reader has opened and flushed the port, since what is written before is lost."""
        self._replies = voice.greeting() + self._notice
        deadline_s = time.monotonic() + FLUSH_WAIT_S
        while True:
            if not self._terminal.has_reader():
                self._terminal.receive()
                deadline_s = time.monotonic() + FLUSH_WAIT_S
            elif self._hear(voice) or time.monotonic() > deadline_s:
                return
            self._sleep(TICK_S)

    def _drain(self) -> None:
        """Wait until the reader has taken everything, since closing this end discards the rest."""
        self._sleep(IDLE_S)
        while self._terminal.has_reader() and self._terminal.unread_bytes():
            self._sleep(IDLE_S)

    def _sleep(self, duration_s: float) -> None:
        if self._is_stopping:
            raise _Stopped
        if duration_s:
            time.sleep(duration_s)
