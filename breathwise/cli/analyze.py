"""`breathwise analyze`"""

import sys
from pathlib import Path

import click

from breathwise.cli.options import NEW_FILE, recording_options
from breathwise.wording import printable


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--model", "model_files", metavar="FILE", multiple=True, help="One per task, or `starter`.")
@click.option("--json", "as_json", is_flag=True, help="One reading a line, as the daemon publishes it.")
@click.option(
    "--csv", "as_csv", is_flag=True, help="Features with person and labels, for your own statistics."
)
@click.option("--breaths", is_flag=True, help="A row for each breath, in place of each reading.")
@click.option(
    "--plot", "plot_path", type=NEW_FILE, metavar="FILE", help="Also draw them: .png, .pdf or .svg."
)
@recording_options
def analyze(
    files: tuple[Path, ...],
    model_files: tuple[str, ...],
    as_json: bool,
    as_csv: bool,
    breaths: bool,
    plot_path: Path | None,
    rate_hz: float | None,
    columns: list[str] | None,
) -> None:
    """Print the readings that the daemon gives for files or folders.

    FILES are tables, serial logs, EDF, WFDB, BIDS or WAV recordings, sessions, captures, or folders of them,
    such as a data folder.

    \b
    Example:
      breathwise analyze recording.csv --model starter --plot recording.png
    """
    from breathwise.analysis.analyser import Analyser, open_inputs
    from breathwise.features import FeatureSettings
    from breathwise.readings.model_set import load_models

    if as_json and as_csv:
        raise click.UsageError("choose --json or --csv")
    if breaths and (model_files or plot_path):
        raise click.UsageError("--model and --plot concern readings; leave them out, or --breaths")
    models, settings = load_models(model_files, FeatureSettings())
    recordings = open_inputs(files, rate_hz, columns, _warn)
    analyser = Analyser(
        recordings, settings, "json" if as_json else "csv" if as_csv else "text", sys.stdout, _warn
    )
    if breaths:
        analyser.print_breaths()
    else:
        analyser.print_readings(models, plot_path)


def _warn(note: str) -> None:
    click.echo(printable(note), err=True)
