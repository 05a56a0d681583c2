"""Finds out what is on a port, or why nothing is, and writes a configuration for each radar found."""

import json
import os
import re
import shlex
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from serial.tools.list_ports import comports

from breathwise.errors import InputError
from breathwise.sensor.live.bridge import is_bridge, parse_address
from breathwise.sensor.live.link import SensorLink
from breathwise.sensor.live.port import UnsupportedBaud, stable_names
from breathwise.sensor.live.radar import MODULE_FIELDS, TOO_UNEVEN, Radar, link_to
from breathwise.sensor.live.receiver import Receiver
from breathwise.sensor.live.watchdog import START_UP_S
from breathwise.sensor.protocols import AUTO
from breathwise.sensor.samples import Samples

SKETCH_BAUDS = (9600, 57_600, 230_400, 460_800, 921_600)
SILENCE_S = 4.0  # an Arduino restarts when its port is opened
JUNK_S = 1.5
MEASURED_S = 3.0
CLOCK_LEG_S = 0.75
REPLAYED_S = 20.0  # only a fast replay gets so far before its clock is judged, and it may end soon
KEPT_BYTES = 4096
READABLE_SHARE = 0.95
MAX_BAD_SHARE = 0.5
MAX_TEXT_RATE_HZ = 2000

SILENCE_CAUSES = """nothing arrives. The usual causes:
  - power: a bare LD6002 needs a 3.3 V supply rated 1 A, and an R60ABD1 needs 5 V
  - wiring: the radar's TX goes to the Pi's RX (pin 10), and the grounds are joined
  - the Pi's UART is off, or its login console is on: sudo raspi-config, Interface Options, Serial Port
  - Bluetooth has the UART (Pi 3, 4 and Zero W): add dtoverlay=disable-bt to /boot/firmware/config.txt,
    run `sudo systemctl disable hciuart`, and reboot
  - on a Pi 5, /dev/serial0 can be the debug connector: add dtparam=uart0=on and use /dev/ttyAMA0
  - on Seeed's MR60BHA2 kit, USB ends at an ESP32: flash firmware/esphome for Wi-Fi, or seeed_bridge
  - a CP210x adapter may stay silent at 1382400 baud: try another make"""
_KNOWN_TEXTS = (
    (
        rb"\[[EWICDV]V?\]\[[\w.]+:\d+\]|ESPHome",
        "this is ESPHome's log. On Seeed's MR60BHA2 kit the radar's UART ends at the ESP32; "
        "flash firmware/esphome to read it over Wi-Fi, or firmware/seeed_bridge for USB (docs/sensors.md)",
    ),
    (
        rb"(breath|heart|total)_(phase|rate) ?:",
        "this is Seeed's example sketch, which rounds the waveform too coarsely; flash firmware/seeed_bridge",
    ),
    (rb"login: ", "this is a login console, not a radar"),
)


@dataclass(frozen=True)
class ProbeResult:
    """What a port sends. `kind` is None without a radar, and `problem` is None if a waveform comes."""

    baud: int | None
    kind: str | None = None
    sample_rate_hz: float | None = None
    n_channels: int | None = None
    is_simulated: bool = False
    reports: dict[str, object] = field(default_factory=dict)
    problem: str | None = None


def probe_port(name: str, baud: int | None = None, kit_key_file: Path | None = None) -> ProbeResult:
    """Listen at each likely speed. Nothing is sent until a module has been recognised."""
    link = link_to(name, kit_key_file)
    serial_bauds = (baud,) if baud else (*Receiver(AUTO).bauds, *SKETCH_BAUDS)
    bauds = (None,) if is_bridge(name) else serial_bauds
    for candidate in bauds:
        receiver = Receiver(AUTO, CLOCK_LEG_S)
        with closing(link):
            try:
                link.open(candidate)
            except UnsupportedBaud:
                if baud:
                    raise
                continue
            chunks, heard = _detect(link, receiver)
            if receiver.is_recognised:
                return _measure(link, receiver, chunks, candidate)
        # At a wrong speed a radar gives garbage, so neither silence nor readable text calls for another.
        if not heard and candidate == bauds[0]:
            return ProbeResult(
                candidate, problem=SILENCE_CAUSES if candidate else f"it {link.explain_silence()}"
            )
        if problem := f"it {receiver.complaint}" if receiver.complaint else explain_text(heard):
            return ProbeResult(candidate, problem=problem)
    remedy = (
        f" at {', '.join(map(str, bauds))} baud. Give another --baud"
        if bauds[0]
        else ". Set another baud rate in the bridge"
    )
    return ProbeResult(
        bauds[0],
        problem=f"bytes arrive, but in no known wire format{remedy}, check the ground wire, and check the "
        "model: the LD6002B, LD6002C and MR60FDA2 measure no breathing",
    )


def explain_text(heard: bytes) -> str | None:
    """What is wrong, if the bytes are readable text that is no radar's."""
    for pattern, explanation in _KNOWN_TEXTS:
        if re.search(pattern, heard):
            return explanation
    lines = re.findall(rb"[ -~\t]+", heard)
    n_readable = sum(map(len, lines)) + heard.count(b"\r") + heard.count(b"\n")
    if len(lines) < 3 or n_readable < READABLE_SHARE * len(heard):
        return None
    return (
        f"it prints lines such as {lines[-2][:60].decode()!r}, but the text format is "
        "`millis,i,q` or `millis,value`, at least 10 lines a second; see firmware/analog_iq"
    )


def _detect(link: SensorLink, receiver: Receiver) -> tuple[list[Samples], bytes]:
    chunks: list[Samples] = []
    heard = b""
    deadline_s = time.monotonic() + SILENCE_S
    while not receiver.is_recognised and time.monotonic() < deadline_s:
        data = link.read()
        chunks = receiver.feed(data, time.monotonic())
        heard = (heard + data)[-KEPT_BYTES:]
        if data and not data.isascii() and not explain_text(heard):
            deadline_s = min(deadline_s, time.monotonic() + JUNK_S)
    return chunks, heard


def _measure(link: SensorLink, receiver: Receiver, chunks: list[Samples], baud: int | None) -> ProbeResult:
    decoder = receiver.decoder
    assert decoder is not None
    deadline_s = time.monotonic() + START_UP_S + MEASURED_S
    while time.monotonic() < deadline_s and not _has_heard_enough(receiver, chunks):
        link.write(decoder.due_command(time.monotonic()))
        chunks += receiver.feed(link.read(), time.monotonic())
    reports = decoder.reports(time.monotonic())
    if not chunks and decoder.is_untimed:
        return ProbeResult(baud, decoder.kind, reports=reports, problem=f"it {TOO_UNEVEN}")
    if not chunks:
        problem = (
            f"a {decoder.kind} answers, but sends no breathing waveform. Sit still within 1.5 m of it and "
            "try again; an MR60BHA1 may need its power cycled once. A C1001 sends no waveform at all"
        )
        return ProbeResult(baud, decoder.kind, reports=reports, problem=problem)
    if not receiver.clock.is_usable:
        return ProbeResult(baud, decoder.kind, problem=f"it {receiver.clock.complaint()}")
    steps_s = np.diff(np.concatenate([chunk.time_s for chunk in chunks]))
    rate_hz = round(float(1 / steps_s[steps_s <= 5 * np.median(steps_s)].mean()), 1)
    counters = receiver.counters()
    is_erratic = counters["clock_restarts"] > 1 or counters["bad_frames"] > MAX_BAD_SHARE * counters["frames"]
    if decoder.sends_time and (is_erratic or rate_hz > MAX_TEXT_RATE_HZ):
        problem = "it prints numbers, but each line must start with the time in milliseconds: `millis,i,q`"
        return ProbeResult(baud, problem=problem)
    return ProbeResult(baud, decoder.kind, rate_hz, chunks[-1].n_channels, decoder.is_simulated, reports)


def _has_heard_enough(receiver: Receiver, chunks: list[Samples]) -> bool:
    heard_s = float(chunks[-1].time_s[-1]) if chunks else 0.0
    if receiver.decoder and receiver.decoder.sends_time:
        return receiver.clock.has_judged or heard_s >= REPLAYED_S
    return heard_s >= MEASURED_S


def list_ports() -> list[str]:
    """The machine's serial ports, each by a name that survives replugging if it has one."""
    return [lasting_name(port.device) for port in sorted(comports())]


def lasting_name(port: str) -> str:
    names = [] if Path(port).is_symlink() else stable_names(Path(port).resolve())
    return str(names[-1]) if names else port


def other_readers(port: str) -> list[str]:
    """Programs that have the port open, as far as this user may see them."""
    device, readers = os.path.realpath(port), set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has ended, or is another user's
            if any(str(link.readlink()) == device for link in (process / "fd").iterdir()):
                readers.add(f"{(process / 'comm').read_text().strip()} (process {process.name})")
    return sorted(readers)


def configure_all(baud: int | None, announce: Callable[[str], None]) -> str:
    configurations, problems = [], dict[str, list[str]]()
    for port in list_ports():
        try:
            if readers := other_readers(port):
                raise InputError(f"{port}: left alone, since it is in use by {', '.join(readers)}")
            configurations.append(configure(port, baud, announce))
        except InputError as error:
            problems.setdefault(str(error).removeprefix(f"{port}: "), []).append(port)
    if not configurations:
        listed = "\n".join(f"{', '.join(ports)}: {problem}" for problem, ports in problems.items())
        raise InputError("no radar found.\n" + (listed or f"With no serial port, {SILENCE_CAUSES}"))
    return "\n\n".join(configurations)


def configure(
    port: str, baud: int | None, announce: Callable[[str], None], kit_key_file: Path | None = None
) -> str:
    """TOML for `run --config`, with what was measured in its comments."""
    if is_bridge(port):
        parse_address(port)  # an address that holds a key is refused before it is shown
    announce(f"Listening on {port} ...")
    try:
        found = probe_port(port, baud, kit_key_file)
    except OSError as error:
        raise InputError(f"{port}: {error.strerror}") from error
    if found.problem:
        readers = other_readers(port)
        rivals = f"\nIt is also open in {', '.join(readers)}." if readers else ""
        raise InputError(f"{port}: {found.problem}{rivals}")
    return _configuration(lasting_name(port), found, kit_key_file)


def _configuration(port: str, found: ProbeResult, kit_key_file: Path | None) -> str:
    shown = [name for name in ("firmware", "dialect", *MODULE_FIELDS) if name in found.reports]
    signal = "I and Q" if found.n_channels == 2 else "one channel"
    key_path = kit_key_file and str(kit_key_file.absolute())
    offered = {"port": port, "sensor": found.kind, "baud": found.baud, "kit_key_file": key_path}
    settings = {key: value for key, value in offered.items() if value}
    flags = [word for key, value in settings.items() for word in ("--" + key.replace("_", "-"), str(value))]
    return "\n".join(
        [
            f"# {'A simulated' if found.is_simulated else 'A'} {found.kind} radar: {signal}, "
            f"{found.sample_rate_hz} samples a second",
            *(f"#   {name}: {json.dumps(found.reports[name])}" for name in shown),
            f"# breathwise run {shlex.join(flags)}",
            *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()),
        ]
    )


def save_capture(
    port: str, baud: int | None, path: Path, seconds: float, kit_key_file: Path | None
) -> dict[str, int]:
    """Save what the port sends, and return the radar's counters."""
    with closing(Radar(port, AUTO, baud=baud, capture=path, kit_key_file=kit_key_file)) as radar:
        radar.open()
        end_s = time.monotonic() + seconds
        while time.monotonic() < end_s:
            radar.read()
    return radar.counters()
