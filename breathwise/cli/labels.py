"""`breathwise labels`"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from breathwise.cli.answers import result_text, span_text
from breathwise.cli.options import FOLDER, Callback, broker_options, combine, device_option
from breathwise.cli.when import ExactWhen, FromNow, When
from breathwise.wording import duration_text, printable

if TYPE_CHECKING:
    from breathwise.analysis.label_book import LabelBook
    from breathwise.messages.broker import BrokerSettings

task_option = click.option("--task", metavar="NAME", help="[default: arousal, or that of the label found]")


def book_options(callback: Callback) -> Callback:
    """Add the flags that say whose labels are meant and where they are, and pass them as one `book`."""

    @wraps(callback)
    def with_book(
        data_dir: Path | None,
        session: str | None,
        person: str | None,
        device: str | None,
        broker: BrokerSettings,
        **arguments: Any,
    ) -> None:
        if session and not data_dir:
            raise click.UsageError("--session goes with --data-dir")
        if data_dir and device:
            raise click.UsageError("--data-dir changes a folder; leave out --device")
        with _open_book(data_dir, session, person, device, broker) as book:
            callback(book, **arguments)

    flags: Callable[[Callback], Callback] = combine(
        click.option("--person", metavar="NAME", help="Needed where a span holds several people."),
        click.option("--data-dir", type=FOLDER, help="Use a data folder instead of asking the device."),
        click.option(
            "--session", metavar="ID", help="Only this one; a time like +90s counts from its start."
        ),
        device_option,
        broker_options,
    )
    return flags(with_book)


@click.group()
def labels() -> None:
    """List and mend stored labels by clock time, in any session.

    Times are this computer's: 14:05, "yesterday 14:05", "2027-03-28 14:05", or 20m for 20 minutes ago.
    `breathwise label --undo` takes back a change that was made through the device.

    \b
    Example:
      breathwise labels list --since today
      breathwise labels add stressed --from 14:05 --to 14:20
    """


@labels.command("list")
@click.option("--since", type=When(), help="[default: from the first]")
@click.option("--until", type=When(), help="[default: to the last]")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@book_options
def list_labels(book: LabelBook, since: FromNow | None, until: FromNow | None, as_json: bool) -> None:
    """Show each label with its person and its clock times.

    \b
    Example:
      breathwise labels list --since 7d --person ada
    """
    found = book.between(since, until)
    for each in found.labels:
        line = (
            f"{span_text(each.from_time, each.to_time):31}  {duration_text(each.labelled_s):>11}  "
            f"{each.person or '-':10}  {each.task}: {each.label}"
        )
        click.echo(each.model_dump_json() if as_json else printable(line))
    if not found.labels:
        click.echo("No label is stored of that span.", err=True)
    if not found.is_whole:
        click.echo("Older ones are left out; ask for them with --until.", err=True)


@labels.command("add")
@click.argument("label")
@click.option("--from", "start", type=ExactWhen(), required=True)
@click.option("--to", "end", type=ExactWhen(), default="now", show_default=True)
@task_option
@book_options
def add(book: LabelBook, label: str, start: FromNow, end: FromNow, task: str | None) -> None:
    """Label a span, over whatever it had.

    \b
    Example:
      breathwise labels add calm --from "yesterday 21:00" --to "yesterday 21:30"
    """
    click.echo(result_text(book.set_span(start, end, task, label)))


@labels.command("change")
@click.argument("label")
@click.option("--at", type=ExactWhen(), required=True, help="Any moment of the label that is wrong.")
@task_option
@book_options
def change(book: LabelBook, label: str, at: FromNow, task: str | None) -> None:
    """Replace a stored label with another.

    \b
    Example:
      breathwise labels change calm --at 14:10
    """
    click.echo(result_text(book.set_whole(at, task, label)))


@labels.command("remove")
@click.option("--at", type=ExactWhen(), help="Any moment of the label.")
@click.option("--from", "start", type=ExactWhen(), help="Or, with --to, whatever lies in a span.")
@click.option("--to", "end", type=ExactWhen())
@task_option
@book_options
def remove(
    book: LabelBook, at: FromNow | None, start: FromNow | None, end: FromNow | None, task: str | None
) -> None:
    """Remove a label, or part of one. The signal stays.

    \b
    Example:
      breathwise labels remove --from 14:15 --to 15:40
    """
    if at and not (start or end):
        click.echo(result_text(book.set_whole(at, task, None)))
    elif start and end and not at:
        click.echo(result_text(book.set_span(start, end, task, None)))
    else:
        raise click.UsageError("give --at, or both --from and --to")


@contextmanager
def _open_book(
    data_dir: Path | None, session: str | None, person: str | None, device: str | None, broker: BrokerSettings
) -> Iterator[LabelBook]:
    from breathwise.analysis.label_book import LabelBook
    from breathwise.messages.remote import Remote

    if data_dir:
        yield LabelBook.of_folder(data_dir, session, person)
    else:
        with Remote(broker) as remote:
            chosen = remote.choose_device(device)
            yield LabelBook(lambda command: remote.send(chosen, command) or {}, person)
