"""Starts a protocol on a device, and leads the person through it in the terminal."""

import sys

import click

from breathwise.cli.answers import result_text
from breathwise.errors import InputError
from breathwise.messages.broker import BrokerSettings
from breathwise.messages.commands import Answer, Command, Guide
from breathwise.messages.remote import Remote
from breathwise.messages.reports import GuideProgress, Pace, Question
from breathwise.status import Status
from breathwise.wording import printable

PATIENCE_S = 30.0
BAR_WIDTH = 24
CLEAR_LINE = "\r\033[K"
SIMULATED_NOTE = "Note: this radar is simulated, so what it measures is not your breathing."


def lead_through(start: Command, device: str | None, broker: BrokerSettings) -> GuideProgress:
    """Gives the protocol's last report. Ctrl-C stops it on the device too."""
    with Remote(broker, ["guide"]) as remote:
        device = remote.choose_device(device)
        if remote.health_of(device).sensor.get("simulated"):
            click.echo(SIMULATED_NOTE, err=True)
        click.echo(result_text(remote.send(device, start)), err=True)
        try:
            return _follow(remote, device)
        except (KeyboardInterrupt, click.Abort):
            click.echo(f"\n{result_text(remote.send(device, Guide.new(protocol=None)))}", nl=False, err=True)
            raise


def require_finished(last: GuideProgress) -> None:
    if last.phase == "stopped":
        cause = last.error or "someone asked for it"
        raise InputError(printable(f"{last.protocol} was stopped: {cause}. {last.summary}"))
    if last.error:
        click.echo(printable(f"Note: {last.error}"), err=True)


def _follow(remote: Remote, device: str) -> GuideProgress:
    is_terminal, shown_step, shown_signal = sys.stderr.isatty(), None, None
    for progress in remote.listen(device, "guide", GuideProgress, PATIENCE_S):
        if (progress.block, progress.prompt) != shown_step:
            shown_step = progress.block, progress.prompt
            # The bell, since people rest with their eyes shut.
            click.echo(f"{CLEAR_LINE}\a" * is_terminal, nl=False, err=True)
            position = f"[{progress.block}/{progress.n_blocks}] " if progress.phase == "running" else ""
            click.secho(position + printable(progress.prompt), bold=True)
            if progress.question:
                _ask(progress.question, remote, device)
                continue
        if progress.phase in ("finished", "stopped"):
            return progress
        signal = _signal_text(progress)
        if is_terminal:
            left = "" if progress.block_left_s is None else f"{progress.block_left_s:.0f} s left, "
            pacer = f"{pacer_text(progress.pace)}  " if progress.pace else ""
            click.echo(f"{CLEAR_LINE}    {pacer}{left}{signal}", nl=False, err=True)
        elif signal != shown_signal:
            click.echo(f"    {signal}", err=True)
        shown_signal = signal
    raise InputError("the device has gone silent; `breathwise labels list` shows what it has kept")


def pacer_text(pace: Pace) -> str:
    """A bar that fills with the inhale and empties with the exhale."""
    phase = pace.breaths % 1
    is_inhale = phase < pace.inhale_share
    fullness = phase / pace.inhale_share if is_inhale else (1 - phase) / (1 - pace.inhale_share)
    return f"{'in ' if is_inhale else 'out'} [{'#' * round(fullness * BAR_WIDTH):{BAR_WIDTH}}]"


def _signal_text(progress: GuideProgress) -> str:
    if progress.status == Status.BREATHING and progress.pace and progress.pace.is_kept is not None:
        return "keeping the pace" if progress.pace.is_kept else "off the pace"
    return Status(progress.status).words


def _ask(question: Question, remote: Remote, device: str) -> None:
    choices = click.Choice([printable(answer) for answer in question.answers], case_sensitive=False)
    answer = click.prompt("    Your answer", type=choices, err=True)
    if not sys.stdin.isatty():
        click.echo(answer, err=True)
    try:
        click.echo(f"    {result_text(remote.send(device, Answer.new(answer=answer)))}", err=True)
    except InputError as refusal:
        # It may have been answered on the page meanwhile, and the protocol goes on.
        click.echo(printable(f"    {refusal}"), err=True)
