"""`breathwise watch`"""

from __future__ import annotations

import json
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from breathwise.cli.options import broker_options, log_to_stderr

if TYPE_CHECKING:
    from breathwise.messages.broker import BrokerSettings


@click.command()
@broker_options
@click.option("--device", "--device-id", "device", metavar="ID", help="Show this device alone.")
@click.option("--json", "as_json", is_flag=True, help="Print each reading whole, as one line of JSON.")
def watch(broker: BrokerSettings, device: str | None, as_json: bool) -> None:
    """Print each new reading on a broker, until Ctrl-C.

    \b
    Example:
      breathwise watch --broker mqtt://localhost:1883
    """
    from breathwise.dashboard.terminal import follow_readings, reading_line

    log_to_stderr()
    with suppress(KeyboardInterrupt):
        for reading in follow_readings(broker, device):
            click.echo(
                json.dumps(reading.model_dump(exclude_unset=True)) if as_json else reading_line(reading)
            )
