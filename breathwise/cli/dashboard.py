"""`breathwise dashboard`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from breathwise.cli.options import EXISTING_FILE, broker_options, log_to_stderr

if TYPE_CHECKING:
    from breathwise.messages.broker import BrokerSettings


@click.command()
@broker_options
@click.option(
    "--listen",
    metavar="HOST:PORT",
    default="127.0.0.1:8421",
    show_default=True,
    help="Any address but loopback needs a token. Port 0 takes a free one.",
)
@click.option(
    "--token-file", type=EXISTING_FILE, help="Holds the token to ask for; or set BREATHWISE_DASHBOARD_TOKEN."
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    metavar="NAME",
    multiple=True,
    help="Another name that the page is opened by, such as a proxy's. Needs a token.",
)
def dashboard(
    broker: BrokerSettings, listen: str, token_file: Path | None, allowed_hosts: tuple[str, ...]
) -> None:
    """Serve a live web page of the devices on a broker, and print its address.

    \b
    Example:
      breathwise dashboard --broker mqtt://localhost:1883
    """
    from breathwise.dashboard.access import Access, read_token
    from breathwise.dashboard.listening import Endpoint
    from breathwise.dashboard.server import serve

    log_to_stderr()
    endpoint = Endpoint.parse(listen)
    serve(broker, endpoint, Access(endpoint, read_token(token_file), allowed_hosts), announce=click.echo)
