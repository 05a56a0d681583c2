"""`breathwise probe`"""

from functools import partial
from pathlib import Path

import click

from breathwise.cli.options import EXISTING_FILE, NEW_FILE, POSITIVE, log_to_stderr


@click.command()
@click.argument("port", required=False)
@click.option("--baud", type=click.IntRange(1, 4_000_000), help="Try this speed alone.")
@click.option("--capture", type=NEW_FILE, help="Save the port's raw bytes instead, for analyze or emulate.")
@click.option("--seconds", type=POSITIVE, default=120, show_default=True, help="How long to capture.")
@click.option("--kit-key-file", type=EXISTING_FILE, help="An esphome:// kit's key; or BREATHWISE_KIT_KEY.")
def probe(
    port: str | None, baud: int | None, capture: Path | None, seconds: float, kit_key_file: Path | None
) -> None:
    """Find the radar's port, kind, baud and sample rate, and print a configuration that works.

    Without PORT it listens on every serial port that is not in use. Opening a port restarts an Arduino on it.
    PORT may be esphome://HOST for Seeed's kit, or socket://HOST:PORT for another bridge.

    \b
    Example:
      breathwise probe /dev/ttyUSB0 > breathwise.toml
    """
    from breathwise.sensor.live.probe import configure, configure_all, save_capture

    if not capture:
        announce = partial(click.echo, err=True)
        click.echo(
            configure_all(baud, announce) if port is None else configure(port, baud, announce, kit_key_file)
        )
    elif port is None:
        raise click.UsageError("--capture needs a PORT")
    else:
        log_to_stderr()
        counters = save_capture(port, baud, capture, seconds, kit_key_file)
        click.echo(f"{capture}: {counters['bytes']} bytes, {counters['samples']} samples")
