"""`breathwise label`"""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from breathwise.cli.answers import result_text
from breathwise.cli.options import Duration, broker_options, device_option

if TYPE_CHECKING:
    from breathwise.messages.broker import BrokerSettings


@click.command()
@click.argument("name", metavar="[LABEL]", required=False)
@click.option("--task", default="arousal", show_default=True, help="The question that the label answers.")
@click.option("--person", metavar="NAME", help="Whose label it is. Given alone, it changes the person.")
@click.option("--last", "last_s", type=Duration(), help="Label a span that has passed, such as 5m.")
@click.option("--ago", "ago_s", type=Duration(), default="0s", help="How long ago that span ended.")
@click.option("--stop", is_flag=True, help="End the label that is being recorded.")
@click.option("--undo", is_flag=True, help="Take back a person's last change: labels, baseline or model.")
@click.option("--redo", is_flag=True, help="Make again what --undo took back.")
@click.option(
    "--wrong", is_flag=True, help="The state is wrong: label its episode with LABEL, or the other class."
)
@click.option("--baseline", is_flag=True, help="Take the last two minutes, or --last, as the person's rest.")
@device_option
@broker_options
def label(
    name: str | None,
    task: str,
    person: str | None,
    last_s: float | None,
    ago_s: float,
    stop: bool,
    undo: bool,
    redo: bool,
    wrong: bool,
    baseline: bool,
    device: str | None,
    broker: BrokerSettings,
) -> None:
    """Label the breathing that a daemon logs, from now on or afterwards.

    \b
    Example:
      breathwise label calm --person ada
      breathwise label --stop
      breathwise label stressed --last 5m
      breathwise label --wrong
    """
    from breathwise.messages import commands
    from breathwise.messages.remote import Remote

    n_actions = sum([name is not None or wrong, stop, undo, redo, baseline])
    if n_actions > 1 or not (n_actions or person):
        raise click.UsageError(
            "give one of LABEL, --stop, --undo, --redo, --wrong and --baseline, or --person alone"
        )
    if last_s is not None and (name is None or wrong) and not baseline:
        raise click.UsageError("--last goes with a LABEL or --baseline")
    if ago_s and (name is None or last_s is None):
        raise click.UsageError("--ago goes with a LABEL and --last")
    if person and (wrong or baseline):
        raise click.UsageError("that acts on the current person; leave out --person")
    command: commands.Command
    if undo or redo:
        command = (commands.Undo if undo else commands.Redo).new(person=person)
    elif baseline:
        command = commands.MarkBaseline.new(**({} if last_s is None else {"last_s": last_s}))
    elif wrong:
        command = commands.MarkWrong.new(task=task, label=name)
    elif name is None and not stop:
        command = commands.SetPerson.new(person=person)
    else:
        command = commands.SetLabel.new(task=task, label=name, person=person, last_s=last_s, ago_s=ago_s)
    with Remote(broker) as remote:
        click.echo(result_text(remote.send(remote.choose_device(device), command)))
