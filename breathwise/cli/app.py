"""`breathwise app`"""

import os
from pathlib import Path

import click

SUPERVISOR_ADDRESS = "172.30.32.2"


@click.command(hidden=True)
@click.option(
    "--folder", type=click.Path(exists=True, path_type=Path), default="/data", help="The app's own."
)
@click.option("--supervisor", metavar="URL", default="http://supervisor", help="Its API.")
@click.option(
    "--ingress-from", metavar="ADDRESS", default=SUPERVISOR_ADDRESS, help="The Supervisor's address."
)
@click.option("--listen", metavar="HOST:PORT", default="0.0.0.0:8421", help="Where ingress finds the page.")
@click.option("--user", metavar="NAME", help="Give up root for this user, once the options are read.")
def app(folder: Path, supervisor: str, ingress_from: str, listen: str, user: str | None) -> None:
    """Run the daemon and the dashboard as a Home Assistant app. The Supervisor starts this.

    \b
    Example:
      breathwise app --user breathwise
    """
    from breathwise.app import run_app

    os.environ.update(BREATHWISE_DASHBOARD_LISTEN=listen, BREATHWISE_DASHBOARD_INGRESS_FROM=ingress_from)
    raise SystemExit(run_app(folder, supervisor, user))
