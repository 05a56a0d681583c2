"""`breathwise guide`"""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from breathwise.cli.answers import result_text
from breathwise.cli.options import broker_options, device_option
from breathwise.wording import printable

if TYPE_CHECKING:
    from breathwise.messages.broker import BrokerSettings


@click.command()
@click.argument("protocol", required=False)
@click.option("--person", metavar="NAME", help="Who takes part.")
@click.option(
    "--participant",
    type=click.IntRange(min=0),
    help="Sets the order of counterbalanced blocks. By default, the number that ends the person's name.",
)
@click.option("--stop", is_flag=True, help="Stop a recording, exercise or check that was started elsewhere.")
@device_option
@broker_options
def guide(
    protocol: str | None,
    person: str | None,
    participant: int | None,
    stop: bool,
    device: str | None,
    broker: BrokerSettings,
) -> None:
    """Lead a person through a timed, labelled recording.

    PROTOCOL is calm-stress (12 minutes), music (20 minutes) or a TOML file of your own. Ctrl-C stops it and
    keeps what was recorded.

    \b
    Example:
      breathwise guide calm-stress --person ada
    """
    from breathwise.cli.prompts import lead_through, require_finished
    from breathwise.messages.commands import Guide
    from breathwise.messages.protocol import load_protocol
    from breathwise.messages.remote import Remote

    if stop == (protocol is not None) or (stop and person):
        raise click.UsageError("give a PROTOCOL (calm-stress, music or a TOML file), or --stop alone")
    if protocol is None:
        with Remote(broker) as remote:
            click.echo(result_text(remote.send(remote.choose_device(device), Guide.new(protocol=None))))
        return
    start = Guide.new(protocol=load_protocol(protocol), person=person, participant=participant)
    last = lead_through(start, device, broker)
    require_finished(last)
    click.echo(printable(last.summary or ""))
