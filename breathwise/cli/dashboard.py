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
    envvar="BREATHWISE_DASHBOARD_LISTEN",
    default="127.0.0.1:8421",
    show_default=True,
    help="Any address but loopback needs a token. Port 0 takes a free one.",
)
@click.option(
    "--token-file",
    type=EXISTING_FILE,
    envvar="BREATHWISE_DASHBOARD_TOKEN_FILE",
    help="Holds the token to ask for; or set BREATHWISE_DASHBOARD_TOKEN.",
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    metavar="NAME",
    envvar="BREATHWISE_DASHBOARD_ALLOW_HOST",
    multiple=True,
    help="Another name that the page is opened by, such as a proxy's. Needs a token.",
)
@click.option(
    "--ingress-from",
    "supervisor",
    metavar="ADDRESS",
    envvar="BREATHWISE_DASHBOARD_INGRESS_FROM",
    help="In a Home Assistant app: serve the Supervisor at this address, and nobody else.",
)
def dashboard(
    broker: BrokerSettings,
    listen: str,
    token_file: Path | None,
    allowed_hosts: tuple[str, ...],
    supervisor: str | None,
) -> None:
    """Serve a live web page of the devices on a broker, and print its address.

    The page's own flags can be variables too, such as BREATHWISE_DASHBOARD_LISTEN.

    \b
    Example:
      breathwise dashboard --broker mqtt://localhost:1883
    """
    from breathwise.dashboard.access import choose_access, read_token
    from breathwise.dashboard.listening import Endpoint
    from breathwise.dashboard.server import serve

    log_to_stderr()
    endpoint = Endpoint.parse(listen)
    access = choose_access(endpoint, read_token(token_file), allowed_hosts, supervisor)
    serve(broker, endpoint, access, announce=click.echo)
