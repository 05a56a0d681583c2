from __future__ import annotations

import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from breathwise.cli.options import NEW_FILE
from breathwise.cli.training_options import (
    WINDOW_FLAGS,
    check_output,
    flag_of,
    show_progress,
    starts_with,
    training_options,
)
from breathwise.errors import InputError

if TYPE_CHECKING:
    from breathwise.trainer.data.request import DataRequest
    from breathwise.trainer.recipe import Recipe

FIXED_BY_A_MODEL = (
    "features",
    "rules",
    "assistant",
    "paper",
    "generations",
    "folds",
    "cluster",
    *WINDOW_FLAGS,
)


class RememberingCommand(click.Command):
    """Keeps the command line, for the report to record."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["command"] = shlex.join(["breathwise", "evaluate", *args])
        return super().parse_args(ctx, args)


@click.command(cls=RememberingCommand)
@click.option("--model", "model_name", metavar="FILE", help="Score this model, on data that it has not seen.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--report", type=NEW_FILE, metavar="HTML", help="Also write one self-contained page.")
@click.option(
    "--figures",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Also write the report's figures, each as PDF and SVG.",
)
@click.option("--predictions", type=NEW_FILE, metavar="CSV", help="Also write each held-out prediction.")
@click.option("--per-span", is_flag=True, help="One row for each labelled span, as in the voting paper.")
@training_options
def evaluate(
    request: DataRequest,
    recipe: Recipe,
    folds: int,
    cluster: str | None,
    model_name: str | None,
    as_json: bool,
    report: Path | None,
    figures: Path | None,
    predictions: Path | None,
    per_span: bool,
) -> None:
    """Cross-validate, or score a model on data that it has not seen.

    DATA is data folders, session files or labelled recordings. Whole people are held out, else whole
    sessions, else whole labelled spans. Every score stands beside the constant guess.

    \b
    Example:
      breathwise evaluate data --report report.html
      breathwise evaluate today.sqlite --model arousal.bwm --json
    """
    from breathwise.files import write_atomically
    from breathwise.models import load_model
    from breathwise.trainer.cluster import workers
    from breathwise.trainer.data.request import load_examples, load_unseen_examples
    from breathwise.trainer.evaluation.predictions import FIRST_COLUMNS, predictions_csv
    from breathwise.trainer.evaluation.summary import summarise
    from breathwise.trainer.evaluation.text import full_text
    from breathwise.trainer.evaluation.trial import Trial, cross_validate, try_model
    from breathwise.trainer.training import fit_model

    _check_flags(model_name, per_span and request.is_table)
    inputs = [*request.paths, *([Path(model_name)] if model_name else [])]
    if report is not None:
        check_output(report, ".html", inputs)
    if predictions is not None and not starts_with(predictions, FIRST_COLUMNS):
        check_output(predictions, ".csv", inputs)
    request = replace(request, per_span=per_span)
    model = None if model_name is None else load_model(model_name)
    trial: Trial | None
    with workers(cluster):
        if model is None:
            examples = load_examples(request, show_progress)
            trial = cross_validate(examples, recipe, folds, show_progress)
        else:
            examples = load_unseen_examples(request, model, show_progress)
            trial = try_model(examples, model)
        summary = summarise(examples, trial)
        click.echo(summary.model_dump_json() if as_json else full_text(summary))
        for note in summary.notes if as_json else ():
            show_progress(f"Note: {note}")
        if predictions is not None:
            write_atomically(predictions, predictions_csv(examples, trial).encode())
            show_progress(f"Wrote {0 if trial is None else len(trial.truth):,} predictions to {predictions}")
        if (report or figures) and model is None and len(examples.classes) > 1:
            model = fit_model(examples, recipe, summary, show_progress)
    if report is not None:
        from breathwise.trainer.report import render_report

        command = click.get_current_context().meta["command"]
        write_atomically(report, render_report(examples, summary, trial, model, recipe, command).encode())
        show_progress(f"Wrote {report}")
    if figures is not None:
        from breathwise.trainer.report import figure_files

        _write_figures(figures, figure_files(examples, summary, trial, model))


def _write_figures(folder: Path, files: dict[str, bytes]) -> None:
    from breathwise.files import write_atomically

    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(folder / name, content)
    show_progress(f"Wrote to {folder}: {', '.join(files) or 'nothing, since there is nothing to draw'}")


def _check_flags(model_name: str | None, spans_of_table: bool) -> None:
    if spans_of_table:
        raise InputError("a feature table has no labelled spans; leave out --per-span")
    context = click.get_current_context()
    for name in FIXED_BY_A_MODEL if model_name else ():
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise InputError(
                f"{flag_of(name)} is for cross-validation, and --model is trained already; leave one out"
            )
