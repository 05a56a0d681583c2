from pathlib import Path

import click

from breathwise.cli.options import NEW_FILE
from breathwise.cli.training_options import check_output, starts_with
from breathwise.wording import printable


@click.command()
@click.argument("model_file", metavar="MODEL")
@click.option("-o", "--output", type=NEW_FILE, required=True, help="Ends in .onnx, .csv or .json.")
def export(model_file: str, output: Path) -> None:
    """Write a model in a form that other programs can use.

    MODEL is a file that `breathwise train` wrote, or `starter`. An .onnx file holds the whole model, and runs
    without Breathwise. A .csv file lists the rules for reading, and a .json file for evaluating them.

    \b
    Example:
      breathwise export starter -o starter.onnx
      breathwise export ada.bwm -o rules.csv
    """
    from breathwise import models
    from breathwise.models.exporting import CSV_COLUMNS

    if not starts_with(output, CSV_COLUMNS):
        check_output(output, ".onnx, .csv or .json", [Path(model_file)])
    model = models.load_model(model_file)
    models.export(model, output)
    manifest, is_whole = model.manifest, output.suffix.lower() == ".onnx"
    lines = [f"Wrote {'' if is_whole else f'the {len(model.rules)} rules of '}model {model.id} to {output}."]
    if is_whole:
        lines.append(f"Its columns are {', '.join(manifest.feature_names)}.")
        lines.append(f"Its labels index {', '.join(manifest.classes)}; -1 is unknown.")
    elif manifest.assistant is not None:
        lines.append("Where the rules are unsure, the model asks its assistant, which only .onnx includes.")
    if manifest.trained_on == "simulated":
        lines.append("It learned from simulated people.")
    click.echo("\n".join(map(printable, lines)))
