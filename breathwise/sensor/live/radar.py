"""A radar on a serial port or behind a bridge, kept going through whatever happens to it."""

import logging
import time
from collections import deque
from pathlib import Path

from breathwise.errors import InputError, install_advice
from breathwise.sensor.capture import CaptureWriter
from breathwise.sensor.live.bridge import STALL_S, Bridge, is_bridge, is_esphome
from breathwise.sensor.live.link import READ_INTERVAL_S, SensorLink
from breathwise.sensor.live.port import Port, UnsupportedBaud
from breathwise.sensor.live.receiver import Receiver
from breathwise.sensor.live.watchdog import Condition, Watchdog
from breathwise.sensor.samples import MAX_STEP_S, Samples

RATE_SPAN_S = 10.0
MODULE_FIELDS = ("present", "distance_cm", "heart_rate_bpm", "breath_rate_bpm", "movement")
TOO_UNEVEN = "sends a waveform that arrives too unevenly to be timed; if it is on Wi-Fi, improve the signal"

_ADVICE: dict[Condition, str] = {
    "babbling": "sends bytes that cannot be decoded; check --sensor and --baud, or run `breathwise probe`",
    "no_waveform": "answers but sends no breathing waveform; some modules need a person within 1.5 m",
}

log = logging.getLogger(__name__)


def link_to(port: str, kit_key_file: Path | None = None) -> SensorLink:
    """The link that `port` names, not yet opened."""
    if not is_esphome(port):
        return Bridge(port) if is_bridge(port) else Port(port)
    try:
        from breathwise.sensor.live.esphome import EsphomeBridge
    except ModuleNotFoundError as error:
        raise InputError(f"a port that starts with esphome:// {install_advice('esphome')}") from error
    return EsphomeBridge(port, kit_key_file)


class Radar:
    """Samples from `port`: a serial port's path, `esphome://HOST` or `socket://HOST:PORT`.

    `kind` is a sensor's, or `auto`. Without `baud`, the speeds at which that kind is sold are tried in turn.
    `capture` names a new file for the raw bytes. ESPHome's key is read from `kit_key_file`, or else from
    BREATHWISE_KIT_KEY. Sample times start at zero and rise strictly; every interruption is a gap in them.
    Samples are withheld while the sensor's own clock is too wrong to give a rate.
    """

    def __init__(
        self,
        port: str,
        kind: str,
        *,
        baud: int | None = None,
        capture: Path | None = None,
        kit_key_file: Path | None = None,
    ) -> None:
        self._kind = kind
        self._link = link_to(port, kit_key_file)
        self._receiver = Receiver(kind)
        self._bauds = deque[int | None](
            [None] if is_bridge(port) else [baud] if baud else self._receiver.bauds
        )
        self._likeliest_baud = self._bauds[0]
        self._capture = CaptureWriter(capture, kind) if capture else None
        self._watchdog = Watchdog(time.monotonic(), STALL_S if is_bridge(port) else None)
        self._condition: Condition = "starting"
        self._advice = ""
        self._ready: deque[Samples] = deque()
        self._retry_s = 0.0
        self._n_connections = 0
        self._rate = _RateMeter()
        self._logged_clock_speed = 1.0

    def open(self) -> None:
        """Connect now.

        Raises InputError with the cause and the remedy. `read` opens the port too, but never raises.
        """
        self._link.close()
        self._link.open(self._bauds[0])
        self._begin_connection()

    def _begin_connection(self) -> None:
        self._receiver.restart()
        self._watchdog.connected(time.monotonic())
        self._n_connections += 1
        if self._capture:
            self._capture.write(b"", time.monotonic())

    def read(self) -> Samples:
        """What has gathered, which may be nothing. Blocks for about 0.1 s at most."""
        if not self._ready:
            try:
                if self._link.is_open:
                    self._listen()
                else:
                    self._reconnect()
            except OSError as error:
                self._link.close()
                self._enter("unplugged", f"is lost: {error.strerror}")
        chunks = [self._ready.popleft()] if self._ready else []
        while self._ready and self._ready[0].n_channels == chunks[0].n_channels:
            chunks.append(self._ready.popleft())
        return chunks[0] if len(chunks) == 1 else Samples.join(chunks)

    def reports(self) -> dict[str, object]:
        """Everything the sensor has said in the last seconds besides its waveform."""
        decoder = self._receiver.decoder
        return decoder.reports(time.monotonic()) if decoder else {}

    def module(self) -> dict[str, object] | None:
        """The module's own measurements, each None once it is stale; None if there are none."""
        reports = self.reports()
        if self._receiver.decoder is None or reports.keys().isdisjoint(MODULE_FIELDS):
            return None
        return {"kind": self._receiver.decoder.kind} | {name: reports.get(name) for name in MODULE_FIELDS}

    def details(self) -> dict[str, object]:
        decoder, reports = self._receiver.decoder, self.reports()
        return {
            "kind": decoder.kind if decoder else self._kind,
            "port": self._link.place,
            "baud": self._bauds[0],
            "condition": self._condition,
            "firmware": reports.get("firmware"),
            "dialect": reports.get("dialect"),
            "sample_rate_hz": self._rate.rate_hz,
            "clock_speed": float(f"{self._receiver.clock.speed:.3g}"),
            "simulated": bool(decoder and decoder.is_simulated),
        }

    def problems(self) -> dict[str, str]:
        """What is wrong now, by kind, each as a sentence with its remedy."""
        advices = {"radar": self._advice, "radar_clock": self._receiver.clock.complaint()}
        if self._condition == "wrong_clock":
            advices = {"radar_clock": self._advice}
        return {
            kind: f"The radar on {self._link.name} {advice}." for kind, advice in advices.items() if advice
        }

    def counters(self) -> dict[str, int]:
        return self._receiver.counters() | {"reconnects": max(0, self._n_connections - 1)}

    def close(self) -> None:
        self._link.close()
        if self._capture:
            self._capture.close()

    def _reconnect(self) -> None:
        if time.monotonic() < self._retry_s:
            time.sleep(READ_INTERVAL_S)
            return
        try:
            self._link.open(self._bauds[0], wait_s=READ_INTERVAL_S)
        except InputError as error:
            if isinstance(error, UnsupportedBaud):
                self._bauds.rotate(-1)
            cause = str(error).removeprefix(f"cannot open {self._link.name}: ")
            self._enter("unplugged", f"is out of reach: {cause}")
        else:
            if not self._link.is_open:
                return
            self._begin_connection()
        self._retry_s = time.monotonic() + self._link.retry_s

    def _listen(self) -> None:
        data, now_s = self._link.read(), time.monotonic()
        if data:
            self._hear(data, now_s)
        decoder = self._receiver.decoder
        if decoder and (command := decoder.due_command(now_s)):
            self._link.write(command)
        self._supervise(now_s)

    def _hear(self, data: bytes, now_s: float) -> None:
        if self._capture:
            self._capture.write(data, now_s)
        n_frames = self._receiver.decoder.counters["frames"] if self._receiver.decoder else 0
        chunks, decoder = self._receiver.feed(data, now_s), self._receiver.decoder
        self._watchdog.heard(
            now_s,
            frames=bool(decoder and decoder.is_recognised and decoder.counters["frames"] > n_frames),
            samples=bool(chunks or (decoder and decoder.is_catching_up)),
        )
        for samples in chunks:
            self._rate.add(samples)
        if self._receiver.clock.is_usable:
            self._ready.extend(chunks)

    def _supervise(self, now_s: float) -> None:
        condition = self._watchdog.condition(now_s)
        if condition:
            self._enter(*self._diagnose(condition))
        elif self._condition in ("unplugged", "silent") and self._receiver.is_recognised:
            self._enter(
                "starting", ""
            )  # it is back, and its first samples are held until their rate is known
        self._log_clock()
        if condition == "streaming":
            self._likeliest_baud = self._bauds[0]
        # Some adapters give silence instead of garbage at a speed that they cannot reach.
        is_astray = condition == "silent" and self._bauds[0] != self._likeliest_baud
        is_garbled = len(self._bauds) > 1 and self._watchdog.suspects_baud() and not self._receiver.complaint
        if is_astray or is_garbled:
            self._bauds.rotate(-1)
            self._link.close()
        elif self._watchdog.gives_up(now_s):
            self._link.close()

    def _diagnose(self, condition: Condition) -> tuple[Condition, str]:
        if condition == "silent":
            return condition, self._link.explain_silence()
        if condition == "streaming" and not self._receiver.clock.is_usable:
            return "wrong_clock", f"{self._receiver.clock.complaint()}. Until then its samples are not used"
        if condition == "no_waveform" and self._receiver.decoder and self._receiver.decoder.is_untimed:
            return condition, TOO_UNEVEN
        if condition == "babbling" and self._receiver.complaint:
            return "wrong_clock", self._receiver.complaint
        if condition == "babbling" and self._condition == "wrong_clock" and not self._receiver.is_recognised:
            return self._condition, self._advice  # a new connection has yet to repeat the complaint
        return condition, _ADVICE.get(condition, "")

    def _log_clock(self) -> None:
        clock = self._receiver.clock
        if clock.speed == self._logged_clock_speed:
            return
        self._logged_clock_speed = clock.speed
        if clock.is_replay:
            log.info(
                "The clock on %s runs at %.3g times the speed of this computer's: taken for a replay",
                self._link.name,
                clock.speed,
            )
        elif clock.is_usable and clock.complaint():
            log.warning("The radar on %s %s", self._link.name, clock.complaint())

    def _enter(self, condition: Condition, advice: str) -> None:
        """Take on a condition. Only changes are logged, so a fault that lasts for months costs one line."""
        if (condition, advice) == (self._condition, self._advice):
            return
        self._condition, self._advice = condition, advice
        if condition == "streaming":
            speed = f" at {self._bauds[0]} baud" if self._bauds[0] else ""
            log.info("Reading a %s radar on %s%s", self.details()["kind"], self._link.place, speed)
        elif advice:
            log.warning("The radar on %s %s", self._link.name, advice)


class _RateMeter:
    """Samples a second of sample time, over the last seconds and leaving out gaps."""

    def __init__(self) -> None:
        self._last_s = float("-inf")
        self._n_steps = self._span_s = 0.0

    @property
    def rate_hz(self) -> float | None:
        return round(self._n_steps / self._span_s, 1) if self._span_s else None

    def add(self, samples: Samples) -> None:
        first_s, last_s = float(samples.time_s[0]), float(samples.time_s[-1])
        follows_on = first_s - self._last_s <= MAX_STEP_S
        span_s = last_s - (self._last_s if follows_on else first_s)
        kept = max(0.0, 1 - span_s / RATE_SPAN_S)
        self._n_steps = kept * self._n_steps + len(samples) - (not follows_on)
        self._span_s = kept * self._span_s + span_s
        self._last_s = last_s
