"""`breathwise history`"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import click
from click.core import ParameterSource

from breathwise.cli.options import FOLDER, broker_options, device_option
from breathwise.cli.when import FromNow, When
from breathwise.errors import InputError
from breathwise.wording import printable

if TYPE_CHECKING:
    from breathwise.analysis.history_report import Ask
    from breathwise.messages.broker import BrokerSettings
    from breathwise.messages.history import History, Period


@click.command()
@click.option("--data-dir", type=FOLDER, help="Read a data folder, whether or not its daemon runs.")
@click.option("--person", metavar="NAME", help="[default: everyone, each apart]")
@click.option("--since", type=When(), help="Like 12h, today or 2027-03-28.  [default: the last 7 dates]")
@click.option("--until", type=When(), help="Where the span ends, in the same form.  [default: now]")
@click.option(
    "--by",
    type=click.Choice(["minute", "hour", "day"], case_sensitive=False),
    help="[default: minute for up to 2 hours, hour for up to 2 days, else day]",
)
@click.option("--zone", metavar="NAME", help="Like Europe/Berlin.  [default: the device's own]")
@click.option("--json", "as_json", is_flag=True, help="The rows with readings, as one JSON object a line.")
@click.option("--csv", "as_csv", is_flag=True, help="Every period, for a spreadsheet.")
@device_option
@broker_options
def history(
    data_dir: Path | None,
    person: str | None,
    since: FromNow | None,
    until: FromNow | None,
    by: Period | None,
    zone: str | None,
    as_json: bool,
    as_csv: bool,
    device: str | None,
    broker: BrokerSettings,
) -> None:
    """Show what a device remembers: each person's summary, and a row for each period and person.

    Without --data-dir or --broker, it reads the default data folder if that holds a history, and otherwise
    asks the broker on this computer.

    \b
    Example:
      breathwise history --since today --by hour
      breathwise history --data-dir /var/lib/breathwise/main --person ada --since 30d --csv
    """
    from breathwise.analysis import history_report as report
    from breathwise.messages.history import AskHistory, history_csv

    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
    first_question = AskHistory.new(by="day", zone=zone)
    with _source(data_dir, broker, device) as ask:
        overview = ask(first_question)
        now = datetime.fromisoformat(overview.now) + timedelta(seconds=1)
        device_zone = ZoneInfo(overview.zone) if overview.zone else now.tzinfo
        week_start = datetime.combine(now.date() - timedelta(days=6), datetime.min.time())
        start, end = (
            moment if moment.tzinfo else moment.replace(tzinfo=device_zone)
            for moment in (since(now) if since else week_start, until(now) if until else now)
        )
        query = report.HistoryQuery(
            ask, overview, start, end, by or report.fitting_period(end - start), person
        )
        rows = query.rows_with_readings()
        if as_csv:
            click.echo(history_csv(query.all_rows([person] if person else report.people_in(rows))), nl=False)
        elif as_json and rows:
            click.echo("\n".join(row.model_dump_json() for row in rows))
        elif rows:
            summaries = [report.summary_text(query.summary(each)) for each in report.people_in(rows)]
            click.echo("\n\n".join([*summaries, report.history_table(rows, query.by)]))
    if not rows:
        click.echo(printable(_explain_emptiness(overview, person)), err=True)


@contextmanager
def _source(data_dir: Path | None, broker: BrokerSettings, device: str | None) -> Iterator[Ask]:
    from breathwise.messages.history import History
    from breathwise.messages.remote import Remote
    from breathwise.storage.folder import default_data_dir
    from breathwise.storage.history.store import read_history
    from breathwise.storage.migration import open_folder

    is_broker_typed = (
        click.get_current_context().get_parameter_source("broker") is ParameterSource.COMMANDLINE
    )
    if data_dir and (is_broker_typed or device):
        raise click.UsageError("--data-dir reads a folder; leave out --broker and --device")
    folder = open_folder(data_dir or default_data_dir())
    if data_dir and not (folder.database.path.exists() or folder.sessions.is_dir()):
        raise InputError(f"{data_dir} is no data folder; give the --data-dir that `breathwise run` has")
    names_a_device = device or "broker" in broker.model_fields_set
    if data_dir or (not names_a_device and folder.database.path.exists()):
        yield lambda question: read_history(folder, question, time.time())
    else:
        with Remote(broker) as remote:
            chosen = remote.choose_device(device)
            yield lambda question: History.model_validate(remote.send(chosen, question))


def _explain_emptiness(overview: History, person: str | None) -> str:
    from breathwise.messages.names import is_same_person

    if overview.first is None:
        return "No history yet. `breathwise run` keeps one, unless `history = false` is set."
    if person and not any(is_same_person(person, known) for known in overview.people):
        named = ", ".join(filter(None, overview.people)) or "nobody by name"
        return f"Nothing is kept of that person. The history knows {named}."
    return f"Nothing is kept of that span. The history begins on {overview.first[:10]}."
