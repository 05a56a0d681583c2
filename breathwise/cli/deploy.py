"""`breathwise deploy`"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from breathwise.cli.answers import result_text
from breathwise.cli.options import EXISTING_FILE, NEW_FILE, broker_options
from breathwise.errors import InputError
from breathwise.wording import printable

if TYPE_CHECKING:
    from breathwise.messages.broker import BrokerSettings
    from breathwise.messages.commands import Command
    from breathwise.messages.remote import CommandError, CommandResult


@click.command()
@click.argument("model_file", metavar="[FILE]", required=False)
@click.option(
    "--key", "key_path", type=EXISTING_FILE, envvar="BREATHWISE_KEY", help="The private signing key."
)
@click.option("--device", "devices", metavar="ID", multiple=True, help="Repeat it for several devices.")
@click.option("--all", "to_all", is_flag=True, help="Every device that is online.")
@click.option("--rollback", "rollback_task", metavar="TASK", help="Return this task to its previous model.")
@click.option("--person", metavar="NAME", help="With --rollback: this person's own model.")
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
    person: str | None,
    new_key_path: Path | None,
    broker: BrokerSettings,
) -> None:
    """Send a signed model to running devices, and list who took it.

    The exit status is 1 if any device did not. A model that retraining installed on a device is rolled back
    without a key.

    \b
    Example:
      breathwise deploy --new-key deploy.key
      breathwise deploy model.bwm --key deploy.key --all
      breathwise deploy --rollback arousal --key deploy.key --device desk
    """
    from breathwise.messages import signing
    from breathwise.messages.commands import Revert
    from breathwise.messages.fleet import rollback, send_to_each
    from breathwise.messages.remote import Remote

    if sum(map(bool, (model_file, rollback_task, new_key_path))) != 1:
        raise click.UsageError("give one of FILE, --rollback and --new-key")
    if person and not rollback_task:
        raise click.UsageError("--person goes with --rollback; a model names its person itself")
    if devices and to_all:
        raise click.UsageError("choose --device or --all")
    if new_key_path:
        click.echo(signing.public_text(signing.create_key(new_key_path)))
        click.echo("Give that to each device, with --trusted-key or in trusted_keys.", err=True)
        return
    if key_path is None and (model_file or to_all):
        raise InputError("devices take only signed models; give --key, or make one with --new-key FILE")
    key = signing.load_key(key_path) if key_path else None
    command: Command
    if model_file:
        command, done = _deployment(model_file)
    elif key:
        command, done = rollback(str(rollback_task), person), "rolled back"
    else:
        command, done = Revert.new(task=rollback_task, person=person), "rolled back"
    with Remote(broker) as remote:
        chosen = devices if devices or to_all else [remote.choose_device(None)]
        outcomes = send_to_each(remote, command, key, chosen)
    failures = _report(outcomes, done)
    if key and any("trusted_keys" in reason for reason in failures):
        flag = f"--trusted-key {signing.public_text(key)}"
        click.echo(f"To make a device trust {key_path}, restart it with {flag}", err=True)
    if failures:
        raise SystemExit(1)


def _report(outcomes: Mapping[str, CommandResult | CommandError], done: str) -> list[str]:
    """Print each device's outcome, and return the reasons of those that failed."""
    failures = []
    for device, outcome in outcomes.items():
        if isinstance(outcome, InputError):
            failures.append(outcome.reason)
            click.echo(printable(f"{device}: FAILED: {outcome.reason}"))
        else:
            click.echo(printable(f"{device}: {done}. {result_text(outcome)}"))
    click.echo(f"{len(outcomes) - len(failures)} of {len(outcomes)} devices {done}.")
    return failures


def _deployment(model_file: str) -> tuple[Command, str]:
    from breathwise.messages.fleet import deployment
    from breathwise.models import load_model

    model = load_model(model_file)
    if (scores := model.manifest.scores) is None:
        click.echo("Warning: this model was never tested, so it may be no better than guessing.", err=True)
    elif not model.manifest.beats_guessing:
        warning = f"Warning: this model has not been shown to be better than guessing. {scores.verdict or ''}"
        click.echo(printable(warning), err=True)
    return deployment(model.content), f"took model {model.id}"
