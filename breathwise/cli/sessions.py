"""`breathwise sessions`"""

from __future__ import annotations

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from breathwise.cli.forget import delete_person
from breathwise.cli.options import EXISTING_FILE, FOLDER, NEW_FILE, recording_options
from breathwise.wording import printable

if TYPE_CHECKING:
    from breathwise.storage.library import Library

data_dir_option = click.option("--data-dir", type=FOLDER, help="[default: ~/.local/share/breathwise]")


@click.group()
def sessions() -> None:
    """List, import, export and delete logged sessions.

    \b
    Example:
      breathwise sessions list --data-dir /var/lib/breathwise/main
    """


@sessions.command("list")
@data_dir_option
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
def list_sessions(data_dir: Path | None, as_json: bool) -> None:
    """Show each session with its person and labels.

    \b
    Example:
      breathwise sessions list
    """
    library = _open_library(data_dir)
    for session in library.sessions:
        click.echo(json.dumps(asdict(session), default=str) if as_json else session.describe())
    if not library.sessions:
        click.echo("No sessions yet. `breathwise run` logs them.", err=True)


@sessions.command("import")
@click.argument("files", nargs=-1, required=True, type=EXISTING_FILE)
@data_dir_option
@click.option("--person", metavar="NAME", help="Whose breathing it is, where the file does not say.")
@click.option("--task", metavar="NAME", help="The task of a bare `label` column.")
@recording_options
def import_sessions(
    files: tuple[Path, ...],
    data_dir: Path | None,
    person: str | None,
    task: str | None,
    rate_hz: float | None,
    columns: list[str] | None,
) -> None:
    """Add recordings, or another device's sessions, to a data folder.

    \b
    Example:
      breathwise sessions import rest.csv --person ada --task arousal
    """
    from breathwise.sensor.recording import DEFAULT_TASK, read_recordings

    recordings = [each for file in files for each in read_recordings(file, rate_hz=rate_hz, columns=columns)]
    library = _open_library(data_dir, create=True)
    for recording in recordings:
        for note in recording.notes:
            click.echo(printable(note), err=True)
        is_bare = task not in recording.tasks  # or the bare labels would be mixed into the task's own
        spans = tuple(
            replace(span, task=task) if task and is_bare and span.task == DEFAULT_TASK else span
            for span in recording.spans
        )
        if added := library.add(replace(recording, person=recording.person or person, spans=spans)):
            click.echo(added.describe())
        else:
            click.echo(printable(f"{recording.source} is there already"), err=True)


@sessions.command("export")
@click.argument("session")
@click.option("-o", "--output", type=NEW_FILE, required=True, help="A .csv table, or a .sqlite copy.")
@data_dir_option
def export(session: str, output: Path, data_dir: Path | None) -> None:
    """Write out one session, given by id or path, even while it is being logged.

    \b
    Example:
      breathwise sessions export 3f9c2ab1 -o ada.csv
    """
    from breathwise.storage.library import export_session

    export_session(
        Path(session) if Path(session).is_file() else _open_library(data_dir).find(session), output
    )
    click.echo(f"Wrote {output}", err=True)


@sessions.command("delete")
@click.argument("ids", nargs=-1)
@click.option("--person", metavar="NAME", help="Delete all that is kept of this person.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@data_dir_option
def delete(ids: tuple[str, ...], person: str | None, yes: bool, data_dir: Path | None) -> None:
    """Delete sessions by id, or a person's data. This cannot be undone.

    \b
    Example:
      breathwise sessions delete --person ada
    """
    if bool(ids) == bool(person):
        raise click.UsageError("give either session ids or --person")
    if person:
        delete_person(data_dir, person, yes)
        return
    library = _open_library(data_dir)
    doomed = [library.find(name) for name in ids]
    for path in doomed:
        click.echo(library.describe(path), err=True)
    if not yes:
        click.confirm(f"Delete {len(doomed)} session(s)?", abort=True, err=True)
    library.delete(doomed)
    click.echo(
        f"Deleted {len(doomed)} session(s). Their history stays; `breathwise forget` deletes that too."
    )


def _open_library(data_dir: Path | None, *, create: bool = False) -> Library:
    from breathwise.storage.folder import DataFolder, default_data_dir
    from breathwise.storage.library import Library

    folder = DataFolder(data_dir or default_data_dir())
    if create:
        folder.create()
    library = Library(folder)
    for problem in library.damaged.values():
        click.echo(printable(f"Skipped: {problem}"), err=True)
    return library
