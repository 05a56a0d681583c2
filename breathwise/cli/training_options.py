"""The options that `train` and `evaluate` share."""

from __future__ import annotations

from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from breathwise.cli.options import Callback, combine, recording_options
from breathwise.errors import InputError

RULE_KINDS = ("hefca", "hefca-ovo", "farchd", "farchd-ovo", "gl-farchd-ovo")
ASSISTANT_KINDS = ("network", "tree", "forest", "keras", "keras-small", "none")
KERAS_MODULES = ("keras", "tensorflow", "tf2onnx")
MAX_SEED = 2**32 - 1

_flags = combine(
    click.argument("data", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)),
    click.option(
        "--task", help="The task to learn, where several are labelled; names a bare `label` column."
    ),
    click.option(
        "--features",
        metavar="SET",
        help="rate, shape, all, or names with commas.  [default: as many as the data supports]",
    ),
    click.option("--rules", type=click.Choice(RULE_KINDS), default="hefca", show_default=True),
    click.option("--assistant", type=click.Choice(ASSISTANT_KINDS), default="network", show_default=True),
    click.option(
        "--paper", is_flag=True, help="The papers' settings: up to 40 long rules, gated by strength."
    ),
    click.option(
        "--folds", type=click.IntRange(min=2), default=5, show_default=True, help="At most this many."
    ),
    click.option("--seed", type=click.IntRange(0, MAX_SEED), default=0, show_default=True),
    click.option("--cluster", metavar="ADDRESS", help="Run folds and class pairs on this Dask scheduler."),
    click.option("--table", is_flag=True, help="DATA is feature tables, CSV or KEEL."),
    click.option("--label", metavar="COL", help="A table's column of classes.  [default: KEEL's output]"),
    click.option("--group", metavar="COL", help="A table's column of people, or whatever is held out whole."),
    recording_options,
)


def training_options(callback: Callback) -> Callback:
    """Add the flags, and pass the command `request`, `recipe`, `folds` and `cluster`."""

    @wraps(callback)
    def gathered(**given: Any) -> Any:
        _check_combination(given)
        from breathwise.trainer.data.request import DataRequest
        from breathwise.trainer.recipe import Recipe

        features, assistant = given.pop("features"), given.pop("assistant")
        if assistant.startswith("keras"):
            _require_keras()
        request = DataRequest(
            paths=given.pop("data"),
            features=None if features is None else [name.strip() for name in features.split(",")],
            is_table=given.pop("table"),
            **{name: given.pop(name) for name in ("task", "label", "group", "rate_hz", "columns")},
        )
        recipe = Recipe(
            assistant=None if assistant == "none" else assistant,
            **{name: given.pop(name) for name in ("rules", "seed", "paper")},
        )
        return callback(request=request, recipe=recipe, **given)

    return _flags(gathered)


def _check_combination(given: dict[str, Any]) -> None:
    if not given["table"] and (given["label"] or given["group"]):
        raise InputError("--label and --group name the columns of a feature table; add --table")
    if given["table"] and (given["rate_hz"] or given["columns"]):
        raise InputError("--rate and --columns describe recordings; choose a table's columns with --features")
    for path in given["data"] if given["table"] else ():
        if path.is_dir():
            raise InputError(f"{path} is a folder; with --table, name the CSV or KEEL files")


def _require_keras() -> None:
    """Training would import these only after it has searched for rules."""
    for module in KERAS_MODULES:
        if find_spec(module) is None:
            raise ModuleNotFoundError(name=module)


def check_output(path: Path, suffix: str, inputs: list[Path]) -> None:
    """Never let a slip of the hand replace a recording."""
    if path.exists() and any(path.samefile(each) for each in inputs if each.exists()):
        raise InputError(f"{path} is one of the inputs; choose another name for the output")
    if path.exists() and path.suffix.lower() in (".sqlite", ".csv", ".dat", ".txt", ".tsv"):
        raise InputError(f"{path} looks like data, and is left alone; choose a name that ends in {suffix}")


def show_progress(line: str) -> None:
    click.echo(line, err=True)
