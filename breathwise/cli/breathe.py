"""`breathwise breathe`"""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from breathwise.cli.options import Duration, NumberRange, broker_options, device_option
from breathwise.wording import printable

if TYPE_CHECKING:
    from breathwise.messages.broker import BrokerSettings


@click.command()
@click.option(
    "--rate", "rate_bpm", type=NumberRange(5, 30), default=6, show_default=True, help="Breaths a minute."
)
@click.option("--for", "for_s", type=Duration(), default="5m", show_default=True, help="From 1m to 1h.")
@click.option(
    "--json", "as_json", is_flag=True, help="Print the result as one JSON object, on the last line."
)
@device_option
@broker_options
def breathe(rate_bpm: float, for_s: float, as_json: bool, device: str | None, broker: BrokerSettings) -> None:
    """Breathe with a pacer, and see what it did.

    The pace eases down from your own. After it, a minute and a half of free breathing measures the effect.

    \b
    Example:
      breathwise breathe --rate 6 --for 5m
    """
    from breathwise.cli.prompts import lead_through, require_finished
    from breathwise.messages.commands import Breathe

    last = lead_through(Breathe.new(rate_bpm=rate_bpm, for_s=for_s), device, broker)
    if as_json and last.exercise:
        click.echo(last.exercise.model_dump_json())
    require_finished(last)
    click.echo(printable(last.summary or ""), err=as_json)
