"""`breathwise forget`"""

from __future__ import annotations

import math
from datetime import datetime
from pathlib import Path

import click

from breathwise.cli.options import FOLDER
from breathwise.cli.when import ExactWhen, FromNow
from breathwise.wording import duration_text, printable

STILL_AT_BROKER = (
    "The daemon is stopped, so the broker still holds the name in its retained `health` and Home Assistant "
    "discovery. Start the daemon, which replaces both as soon as it connects."
)
RENEWED_AT_BROKER = "The daemon replaces its retained messages now, or as soon as it reaches the broker."
LEFT_ALONE = "Exports, backups, general models and what subscribers have stored are left as they are."


@click.command()
@click.option("--person", metavar="NAME", help="Only this person. Without a span, all that is kept of them.")
@click.option("--unnamed", is_flag=True, help="Only what was measured with no person chosen.")
@click.option("--since", type=ExactWhen(), help="Like 2h, today or 2027-03-28 14:05.  [default: the first]")
@click.option("--until", type=ExactWhen(), help="In the same form.  [default: now]")
@click.option("--keep-sessions", is_flag=True, help="Keep the signal and its labels, which training needs.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@click.option("--data-dir", type=FOLDER, help="[default: ~/.local/share/breathwise]")
def forget(
    person: str | None,
    unnamed: bool,
    since: FromNow | None,
    until: FromNow | None,
    keep_sessions: bool,
    yes: bool,
    data_dir: Path | None,
) -> None:
    """Delete a person, the unnamed person's data, or a span of time. This cannot be undone.

    It deletes history, signal, labels and undelivered readings, whether or not the daemon runs.

    \b
    Example:
      breathwise forget --person ada
      breathwise forget --unnamed
      breathwise forget --since "yesterday 18:00" --until "yesterday 23:00"
    """
    if person and unnamed:
        raise click.UsageError("give either --person or --unnamed")
    if not (person or unnamed or since or until):
        raise click.UsageError("say what to delete: --person, --unnamed, or a span with --since and --until")
    if person and not (since or until or keep_sessions):
        delete_person(data_dir, person, yes)
        return
    from breathwise.storage.folder import default_data_dir
    from breathwise.storage.forgetting import TimeSpan, forget_span, require_known
    from breathwise.storage.library import Library
    from breathwise.storage.migration import open_folder

    folder = open_folder(data_dir or default_data_dir()).require_sessions()
    if person:
        require_known(Library(folder), person)
    now = datetime.now().astimezone()
    start, end = (when and when(now).astimezone() for when in (since, until))
    if start and start >= (end or now):
        raise click.UsageError("--since must lie before --until, and in the past")
    whose = f"{person}'s" if person else "the unnamed person's" if unnamed else "everyone's"
    what = "history" if keep_sessions else "history, signal and labels"
    from_text = f"{start:%Y-%m-%d %H:%M}" if start else "the beginning"
    if not yes:
        question = f"Delete {whose} {what} from {from_text} to {end or now:%Y-%m-%d %H:%M}?"
        click.confirm(printable(question), abort=True, err=True)
    span = TimeSpan(start.timestamp() if start else -math.inf, end.timestamp() if end else math.inf)
    done = forget_span(folder, span, [person] if person or unnamed else None, keep_sessions=keep_sessions)
    _name_passed_over(done.passed_over, "whether it was meant")
    click.echo(
        f"Deleted {duration_text(done.history_s)} of history, {duration_text(done.signal_s)} of signal and "
        f"{done.n_readings} undelivered reading(s). Baselines and models stay. {LEFT_ALONE}"
    )


def delete_person(data_dir: Path | None, person: str, yes: bool) -> None:
    from breathwise.storage.folder import default_data_dir
    from breathwise.storage.forgetting import forget_person, require_known
    from breathwise.storage.library import Library
    from breathwise.storage.migration import open_folder

    library = Library(open_folder(data_dir or default_data_dir()))
    require_known(library, person)
    doomed = library.paths_of(person)
    for path in doomed:
        click.echo(library.describe(path), err=True)
    what = f"{len(doomed)} session(s), and the baseline, history and personal models of {person!r}"
    if not yes:
        click.confirm(f"Delete {what}?", abort=True, err=True)
    done = forget_person(library.folder, person)
    _name_passed_over(done.passed_over, "whose it is")
    click.echo(f"Deleted {what}. {LEFT_ALONE}")
    click.echo(RENEWED_AT_BROKER if done.had_daemon else STILL_AT_BROKER)
    if done.has_entity_left:
        click.echo("If you use Home Assistant, delete their resting rate's entity there.")


def _name_passed_over(paths: list[Path], unknown: str) -> None:
    for path in paths:
        remedy = "give that name to `breathwise sessions delete`"
        click.echo(printable(f"{path.name} is too damaged to tell {unknown}; {remedy}."), err=True)
