"""`breathwise backup`"""

from pathlib import Path

import click

from breathwise.cli.options import FOLDER
from breathwise.wording import printable


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    required=True,
    help="A new .zip file, or a folder in which one is named by the time.",
)
@click.option("--data-dir", type=FOLDER, help="[default: ~/.local/share/breathwise]")
def backup(output: Path, data_dir: Path | None) -> None:
    """Save the whole data folder in one file, even while the daemon runs.

    The file holds names and body data, unencrypted. Exits 1 if some file could not be read.

    \b
    Example:
      sudo breathwise backup --data-dir /var/lib/breathwise/main -o /media/usb
    """
    from breathwise.storage.backup import back_up_folder
    from breathwise.storage.folder import default_data_dir
    from breathwise.storage.migration import open_folder

    saved = back_up_folder(open_folder(data_dir or default_data_dir()), output)
    for loss in saved.losses:
        click.echo(loss, err=True)
    for name in saved.damaged:
        click.echo(printable(f"Does not open, and is saved byte for byte: {name}"), err=True)
    for reason in saved.left_out:
        click.echo(printable(f"Left out: {reason}"), err=True)
    click.echo(
        f"Saved {saved.n_sessions} session(s), {saved.n_other_files} other file(s) and {saved.n_readings} "
        f"undelivered reading(s) in {saved.path} ({saved.path.stat().st_size / 1e6:.1f} MB)"
    )
    if saved.left_out:
        raise SystemExit(1)
