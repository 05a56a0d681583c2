"""`breathwise restore`"""

from pathlib import Path

import click

from breathwise.cli.options import EXISTING_FILE, FOLDER
from breathwise.wording import printable


@click.command()
@click.argument("file", type=EXISTING_FILE)
@click.option("--data-dir", type=FOLDER, help="[default: ~/.local/share/breathwise]")
@click.option("--replace", is_flag=True, help="Where the folder has another version, take the backup's.")
@click.option("--keep-existing", is_flag=True, help="Where it has, keep the folder's.")
def restore(file: Path, data_dir: Path | None, replace: bool, keep_existing: bool) -> None:
    """Put a backup into a data folder, with the daemon stopped.

    Sessions, history and people that the backup lacks stay as they are.

    \b
    Example:
      sudo breathwise restore /media/usb/desk.zip --data-dir /var/lib/breathwise/main
    """
    if replace and keep_existing:
        raise click.UsageError("give either --replace or --keep-existing")
    from breathwise.storage.folder import DataFolder, default_data_dir
    from breathwise.storage.restore import restore_folder

    folder = DataFolder(data_dir or default_data_dir())
    done = restore_folder(file, folder, "replace" if replace else "keep" if keep_existing else "refuse")
    for name in done.differing:
        click.echo(printable(f"{'Replaced' if replace else 'Kept as it was'}: {name}"), err=True)
    click.echo(
        f"Restored {done.n_sessions} session(s), {done.n_other_files} other file(s) and {done.n_readings} "
        f"undelivered reading(s) of {done.created_at.astimezone():%Y-%m-%d %H:%M} to {folder.root}"
    )
