"""`breathwise emulate`"""

import math
import signal
from pathlib import Path
from typing import Any

import click

from breathwise.cli.options import (
    EXISTING_FILE,
    POSITIVE,
    Duration,
    NumberRange,
    SensorKind,
    recording_options,
)


def _parse_scenes(context: click.Context, option: click.Parameter, script: str | None) -> Any:
    scenes = (scene.strip().lower().partition(":") for scene in ([] if script is None else script.split(",")))
    return [
        (state, Duration().convert(time, option, context) if time else math.inf) for state, _, time in scenes
    ]


@click.command()
@click.option(
    "--sensor",
    type=SensorKind(),
    help="The radar to imitate.  [default: text, or that of a capture]",
)
@click.option("--from", "source", type=EXISTING_FILE, help="Play a recording, session or raw capture.")
@recording_options
@click.option(
    "--state",
    "scenes",
    callback=_parse_scenes,
    metavar="SCRIPT",
    help="Simulate one state for ever, such as calm, stressed, talking, moving or absent, or a script "
    "such as calm:3m,moving:20s,stressed:2m once.  [default: calm and stressed in turn]",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Chooses the simulated person.")
@click.option("--speed", type=POSITIVE, default=1.0, help="Times faster than real time; text only.")
@click.option("--seconds", type=POSITIVE, default=math.inf, help="Stop after so many seconds of signal.")
@click.option(
    "--report-rate",
    "report_rate_hz",
    type=NumberRange(4, 100),
    metavar="HZ",
    help="Phase frames a second of the mr60bha2.  [default: 16.4]",
)
@click.option("--dialect", type=click.Choice(["current", "2022"]), help="Of the r60abd1.  [default: current]")
@click.option("--baud", type=click.IntRange(min=1), help="Send garbage to a reader at any other speed.")
@click.option(
    "--link", type=click.Path(path_type=Path), help="Keep a symbolic link to the port at this path."
)
@click.option("--listen", metavar="HOST:PORT", help="Be a TCP bridge instead. Port 0 takes a free one.")
def emulate(link: Path | None, listen: str | None, baud: int | None, speed: float, **options: Any) -> None:
    """Imitate a radar on a pseudo-terminal or a TCP port, and print the port's path first.

    It plays a simulated person unless --from names a file. It starts when a reader opens the port, waits
    whenever there is none, and ends once all has been read.

    \b
    Example:
      breathwise emulate --sensor text --speed 10 --link /tmp/radar
      breathwise emulate --sensor mr60bha2 --listen 127.0.0.1:6638
    """
    from breathwise.sensor.emulator import Emulator
    from breathwise.sensor.emulator.playlist import Playlist

    voice = Playlist(**options).voice()
    voice.require_speed(speed)
    with Emulator(link, baud, listen=listen) as emulator:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: emulator.stop())
        click.echo(emulator.path)
        emulator.play(voice, speed)
