"""`breathwise service`"""

import os
import re
import subprocess
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from breathwise.cli.options import FOLDER, broker_flags, daemon_flags, given_flags
from breathwise.errors import InputError, install_advice

TRAINING_MODULES = ("numba", "sklearn", "skl2onnx")
FILE_KEY_BY_SECRET = {"BREATHWISE_PASSWORD": "password_file", "BREATHWISE_KIT_KEY": "kit_key_file"}


@click.group()
def service() -> None:
    """Run the daemon, the dashboard and nightly retraining under systemd.

    \b
    Example:
      sudo breathwise service install --port /dev/ttyUSB0
    """


@service.command()
@click.option("--name", default="main", show_default=True, help="Tells several radars on one machine apart.")
@click.option(
    "--root", type=FOLDER, help="Only write the files, under this folder: for a card image or a look."
)
@click.option("--retrain-nightly", is_flag=True, help="Add a timer that retrains when there are new labels.")
@click.option(
    "--dashboard-listen",
    metavar="HOST:PORT",
    help="Where the dashboard listens; off loopback it gets a token.  [default: 127.0.0.1:8421]",
)
@daemon_flags
@broker_flags
def install(
    name: str, root: Path | None, retrain_nightly: bool, dashboard_listen: str | None, **flags: Any
) -> None:
    """Write the hardened units and create their user.

    With --port it also writes /etc/breathwise/NAME.toml from the flags, which are those of `run`.

    \b
    Example:
      sudo breathwise service install --port /dev/ttyUSB0 --device-id desk --retrain-nightly
      sudo breathwise service install --port esphome://radar-sofa.local --name sofa --kit-key-file KEY
    """
    from breathwise.device.system import service as units

    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise InputError("--name may hold only letters, digits, _ and -")
    # BREATHWISE_BROKER alone must not turn a refresh of the units into a new configuration.
    sources = map(click.get_current_context().get_parameter_source, flags)
    settings = given_flags(flags) if ParameterSource.COMMANDLINE in sources else {}
    if retrain_nightly and not all(map(find_spec, TRAINING_MODULES)):
        raise InputError(f"--retrain-nightly {install_advice('train')}")
    needs_token = dashboard_listen is not None and not _is_loopback(dashboard_listen)
    try:
        written = units.install_files(root or Path("/"), name, settings, retrains=retrain_nightly)
        written += units.set_up_dashboard(root or Path("/"), name, dashboard_listen, needs_token=needs_token)
    except PermissionError as error:
        raise InputError(f"{error.filename} can be written only by root; run this with sudo") from error
    for path in written:
        click.echo(f"Wrote {path}")
    _warn_of_what_the_service_lacks(name, settings)
    if root is None:
        _tell_systemd()
    if not settings:
        click.echo(f"The service reads its settings from {units.config_path(name)}.")
    timer = f" {units.timer_name(name)}" if retrain_nightly else ""
    click.echo(f"Start it with: sudo systemctl enable --now {units.unit_name(name)}{timer}")
    click.echo(f"And the dashboard with: sudo systemctl enable --now {units.DASHBOARD_UNIT}")
    if needs_token:
        click.echo(f"The page asks for its token: sudo grep TOKEN {units.DASHBOARD_SETTINGS}")


def _is_loopback(listen: str) -> bool:
    from breathwise.dashboard.listening import Endpoint

    return Endpoint.parse(listen).address.is_loopback


def _warn_of_what_the_service_lacks(name: str, settings: dict[str, Any]) -> None:
    from breathwise.device.system import service as units

    if units.runs_from_home():
        click.echo(
            f"Breathwise runs from a home folder; the user {units.USER} must be able to read it.", err=True
        )
    for variable, key in FILE_KEY_BY_SECRET.items():
        if settings and os.environ.get(variable) and key not in settings:
            click.echo(
                f"The service will not have {variable}; set {key} in {units.config_path(name)}.", err=True
            )
    for path in units.files_in_homes(settings):
        click.echo(
            f"The service may not be let into home folders; move {path} to {units.CONFIG_DIR}, "
            f"and change it in {units.config_path(name)}.",
            err=True,
        )


def _tell_systemd() -> None:
    from breathwise.device.system import service as units

    for command in (["systemd-sysusers", str(units.USER_FILE)], ["systemctl", "daemon-reload"]):
        if subprocess.run(command, check=False).returncode:
            raise InputError(f"the files are written, but `{' '.join(command)}` failed; is systemd running?")
