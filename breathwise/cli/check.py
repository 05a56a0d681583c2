"""`breathwise check`"""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from breathwise.cli.options import broker_options, device_option
from breathwise.wording import printable

if TYPE_CHECKING:
    from breathwise.messages.broker import BrokerSettings


@click.command()
@device_option
@broker_options
def check(device: str | None, broker: BrokerSettings) -> None:
    """Check a new set-up: breathe to a pacer for a minute, then leave the room for one.

    It prints what passed and what to change, with no name in it, to paste into a bug report. The exit status
    is 1 unless everything passed.

    \b
    Example:
      breathwise check
    """
    from breathwise.cli.prompts import lead_through
    from breathwise.messages.commands import CheckSetUp

    result = lead_through(CheckSetUp.new(), device, broker).set_up
    assert result is not None
    for line in result.report.splitlines():
        click.echo(printable(line))
    if not result.passed:
        raise SystemExit(1)
