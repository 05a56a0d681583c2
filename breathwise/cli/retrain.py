from __future__ import annotations

import os
import re
import shlex
import sys
import textwrap
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from breathwise.cli.options import NEW_FILE
from breathwise.cli.training_options import check_output, learning_options, show_progress
from breathwise.errors import InputError
from breathwise.wording import printable

if TYPE_CHECKING:
    from breathwise.trainer.data.request import DataRequest
    from breathwise.trainer.recipe import Recipe
    from breathwise.trainer.retraining.result import Result

LOWEST_PRIORITY = 19
WIDTH = 100
NOTHING_NEW = "There are no new labels to retrain on."


def _give_way(_context: click.Context, _option: click.Parameter, install: bool) -> bool:
    """Before the trainer is imported: that is heavy too, and threads keep the priority they began with."""
    if install:
        _lower_priority()
    return install


def _lower_priority() -> None:
    os.nice(LOWEST_PRIORITY)
    # Only Linux has a class of processes that get nothing but idle time.
    with suppress(AttributeError, OSError):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


@click.command()
@click.option("--model", "model_name", metavar="CURRENT", help="The model to beat: a file, or `starter`.")
@click.option("-o", "--output", type=NEW_FILE, metavar="NEW", help="Written only if the new model is better.")
@click.option(
    "--install",
    is_flag=True,
    callback=_give_way,
    help="DATA is a device's data folder: retrain whoever has new labels, and hand the daemon the winners.",
)
@click.option(
    "--always-answer", is_flag=True, help="With --install, leave an outcome even where no label is new."
)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object; with --install, one a line.")
@learning_options
def retrain(
    request: DataRequest,
    recipe: Recipe,
    model_name: str | None,
    output: Path | None,
    install: bool,
    always_answer: bool,
    as_json: bool,
) -> None:
    """Train a new model, and keep it only if it beats the current one.

    The two are compared on labelled spans that neither was trained on. The outcome is "better", "not better"
    or "too little data", and the exit status is 0 for all three. With --install, people are named only in a
    terminal or with --json, so that a nightly log holds no names.

    \b
    Example:
      breathwise retrain data --model ada.bwm -o ada-new.bwm
      breathwise retrain data --install
    """
    if install and not (model_name or output):
        _retrain_folder(request, recipe, always_answer, as_json)
    elif model_name and output and not install:
        _retrain_file(request, recipe, model_name, output, as_json)
    else:
        raise InputError("give either --model CURRENT and -o NEW, or --install for a device's data folder")


def _retrain_file(request: DataRequest, recipe: Recipe, model_name: str, output: Path, as_json: bool) -> None:
    from breathwise.files import write_atomically
    from breathwise.models import load_model
    from breathwise.sensor.recording import DEFAULT_TASK
    from breathwise.trainer.cluster import workers
    from breathwise.trainer.retraining import attempt

    check_output(output, ".bwm", list(request.paths))
    current = load_model(model_name)
    task = current.manifest.task
    if task != DEFAULT_TASK and (request.task or task).casefold() != task.casefold():
        raise InputError(
            f"{model_name} answers {task!r}; make a first model of {request.task!r} with `train`"
        )
    with workers(None):
        result, winner = attempt.retrain(request.as_for(current), current, recipe, show_progress)
    file = shlex.quote(str(output))
    if winner is not None:
        write_atomically(output, winner.content)
    _show(result, f"Wrote model {winner.id} to {file}." if winner else f"{file} was not written.", as_json)


def _retrain_folder(request: DataRequest, recipe: Recipe, always_answer: bool, as_json: bool) -> None:
    from breathwise.storage.folder import DataFolder
    from breathwise.storage.library import known_people
    from breathwise.storage.migration import open_folder
    from breathwise.trainer.cluster import workers
    from breathwise.trainer.retraining.device_folder import FolderRetraining

    root = request.paths[0]
    if root.is_dir() and not any(root.iterdir()):
        show_progress(NOTHING_NEW)
        return
    if len(request.paths) > 1 or not DataFolder(root).sessions.is_dir():
        raise InputError(
            "--install takes one data folder: the one with `sessions` in it that the daemon uses"
        )
    if request.bins or request.rate_hz or request.columns:
        raise InputError("--install reads the device's own sessions; leave out --bins, --rate and --columns")
    folder = open_folder(root)
    hide_names = _name_hider([] if sys.stdout.isatty() else known_people(folder))
    retraining = FolderRetraining(folder, request, recipe, lambda text: show_progress(hide_names(text)))
    n_done = 0
    with workers(None):
        for result in retraining.run(always_answer=always_answer):
            offered = f"Model {result.candidate} is offered to the daemon, which takes it up when it runs."
            _show(result, offered if result.candidate else "Nothing was changed.", as_json, hide_names)
            n_done += 1
    if retraining.failures:
        raise InputError(hide_names("\n".join(retraining.failures)))
    if not n_done:
        show_progress(NOTHING_NEW)


def _name_hider(names: list[str]) -> Callable[[str], str]:
    """A function that puts "a person" for each of these names, whether it stands plain or quoted."""
    spellings = sorted({*names, *(repr(name)[1:-1] for name in names)}, key=len, reverse=True)
    pattern = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, spellings))})(?!\w)", re.IGNORECASE)
    return lambda text: pattern.sub("a person", text) if names else text


def _show(result: Result, done: str, as_json: bool, hide_names: Callable[[str], str] = str) -> None:
    if as_json:
        click.echo(result.model_dump_json())
        return
    whose = f" for {result.person}" if result.person else ""
    click.echo(printable(hide_names(f"Task {result.task}{whose}: {result.outcome}. {result.headline}.")))
    lines = (result.summary, done, result.advice, *(f"Note: {note}" for note in result.notes))
    for line in filter(None, lines):
        wrapped = textwrap.fill(printable(hide_names(line)), WIDTH, break_long_words=False)
        click.echo(textwrap.indent(wrapped, "  "))
