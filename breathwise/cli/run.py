"""`breathwise run`"""

import signal
import threading
from pathlib import Path
from typing import Any

import click

from breathwise.cli.options import EXISTING_FILE, broker_flags, daemon_flags, given_flags, log_to_stderr


@click.command()
@click.option(
    "--config", "config_path", type=EXISTING_FILE, help="A TOML file; flags and variables win over it."
)
@daemon_flags
@click.option("--data-dir", type=click.Path(file_okay=False), help="[default: ~/.local/share/breathwise]")
@click.option("--wait-for-port", is_flag=True, default=None, help="Start even if the port is not there yet.")
@broker_flags
def run(config_path: Path | None, **flags: Any) -> None:
    """Read a radar and publish breathing and predictions over MQTT.

    Each setting can also be a variable, such as BREATHWISE_PORT.

    \b
    Example:
      breathwise run --port /dev/ttyUSB0 --broker mqtt://localhost --device-id desk --model starter
    """
    stop = threading.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda *_: stop.set())

    from breathwise.device.config import load_config
    from breathwise.device.daemon import run_daemon

    log_to_stderr()
    run_daemon(load_config(config_path, given_flags(flags)), stop)
