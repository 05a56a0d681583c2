"""`breathwise deploy`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from breathwise.cli.options import EXISTING_FILE, NEW_FILE, broker_options
from breathwise.errors import InputError
from breathwise.terminal_text import printable

if TYPE_CHECKING:
    from breathwise.messages.broker import BrokerSettings


@click.command()
@click.argument("model_file", metavar="[FILE]", required=False)
@click.option(
    "--key", "key_path", type=EXISTING_FILE, envvar="BREATHWISE_KEY", help="The private signing key."
)
@click.option("--device", "devices", metavar="ID", multiple=True, help="Repeat it for several devices.")
@click.option("--all", "to_all", is_flag=True, help="Every device that is online.")
@click.option("--rollback", "rollback_task", metavar="TASK", help="Return this task to its previous model.")
@click.option(
    "--new-key", "new_key_path", type=NEW_FILE, help="Make a signing key and print its public half."
)
@broker_options
def deploy(
    model_file: str | None,
    key_path: Path | None,
    devices: tuple[str, ...],
    to_all: bool,
    rollback_task: str | None,
    new_key_path: Path | None,
    broker: BrokerSettings,
) -> None:
    """Send a signed model to running devices, and list who took it.

    The exit status is 1 if any device did not.

    \b
    Example:
      breathwise deploy --new-key deploy.key
      breathwise deploy model.bwm --key deploy.key --all
      breathwise deploy --rollback arousal --key deploy.key --device desk
    """
    from breathwise.messages import signing
    from breathwise.messages.fleet import deployment, rollback, send_signed
    from breathwise.messages.remote import Remote

    if sum(map(bool, (model_file, rollback_task, new_key_path))) != 1:
        raise click.UsageError("give one of FILE, --rollback and --new-key")
    if devices and to_all:
        raise click.UsageError("choose --device or --all")
    if new_key_path:
        click.echo(signing.public_text(signing.create_key(new_key_path)))
        click.echo("Give that to each device, with --trusted-key or in trusted_keys.", err=True)
        return
    if key_path is None:
        raise InputError("devices take only signed models; give --key, or make one with --new-key FILE")
    key = signing.load_key(key_path)
    if model_file:
        from breathwise.models import load_model

        model = load_model(model_file)
        command, done = deployment(model.content), f"took model {model.id}"
    else:
        command, done = rollback(str(rollback_task)), "rolled back"
    with Remote(broker) as remote:
        errors = send_signed(
            remote, command, key, None if to_all else devices or [remote.choose_device(None)]
        )
    for device, error in errors.items():
        click.echo(printable(f"{device}: {done if error is None else f'FAILED: {error}'}"))
    n_done = sum(error is None for error in errors.values())
    click.echo(f"{n_done} of {len(errors)} devices {done}.")
    if any("trusted_keys" in error for error in errors.values() if error):
        flag = f"--trusted-key {signing.public_text(key)}"
        click.echo(f"To make a device trust {key_path}, restart it with {flag}", err=True)
    if n_done < len(errors):
        raise SystemExit(1)
