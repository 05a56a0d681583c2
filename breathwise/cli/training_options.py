"""The options that `train`, `evaluate` and `retrain` share."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from breathwise.cli.options import Callback, combine, given_flags, recording_options
from breathwise.errors import InputError, describe_invalid

if TYPE_CHECKING:
    from breathwise.features import FeatureSettings
    from breathwise.trainer.data.request import DataRequest
    from breathwise.trainer.recipe import Recipe

RULE_KINDS = ("hefca", "hefca-ovo", "farchd", "farchd-ovo", "gl-farchd-ovo")
ASSISTANT_KINDS = ("network", "tree", "forest", "keras", "keras-small", "none")
KERAS_MODULES = ("keras", "tensorflow", "tf2onnx")
DATA_SUFFIXES = (".sqlite", ".csv", ".dat", ".txt", ".tsv", ".log", ".gz", ".edf", ".bdf", ".hea", ".wav")
MAX_SEED = 2**32 - 1

WINDOW_FLAGS = {
    "step_s": "Seconds between windows.  [default: 5]",
    "rate_window_s": "How far back the rate looks.  [default: 30]",
    "feature_window_s": "How far back the features look.  [default: 60]",
}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


_learning_flags = combine(
    click.argument("data", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)),
    click.option("--person", metavar="NAME", help="Use this person's data alone, for a model of their own."),
    click.option(
        "--task", help="The task to learn, where several are labelled; names a bare `label` column."
    ),
    click.option(
        "--features",
        metavar="SET",
        help="rate, shape, all, or names with commas.  [default: as many as the data supports]",
    ),
    click.option("--bins", metavar="LIST", help="Turn ratings into classes, such as low=1..3,high=7..9."),
    click.option("--rules", type=click.Choice(RULE_KINDS), default="hefca", show_default=True),
    click.option("--assistant", type=click.Choice(ASSISTANT_KINDS), default="network", show_default=True),
    click.option(
        "--paper", is_flag=True, help="The papers' settings: up to 40 long rules, gated by strength."
    ),
    click.option(
        "--generations",
        type=click.IntRange(min=1),
        metavar="N",
        help="The most that HEFCA breeds.  [default: 500; for large tables, or any with --paper, 5000]",
    ),
    click.option("--seed", type=click.IntRange(0, MAX_SEED), default=0, show_default=True),
    recording_options,
)

_further_flags = combine(
    *(click.option(flag_of(name), type=float, metavar="S", help=text) for name, text in WINDOW_FLAGS.items()),
    click.option(
        "--folds", type=click.IntRange(min=2), default=5, show_default=True, help="At most this many."
    ),
    click.option("--cluster", metavar="ADDRESS", help="Run folds and class pairs on this Dask scheduler."),
    click.option("--table", is_flag=True, help="DATA is feature tables, CSV or KEEL."),
    click.option("--label", metavar="COL", help="A table's column of classes.  [default: KEEL's output]"),
    click.option("--group", metavar="COL", help="A table's column of people, or whatever is held out whole."),
)


def learning_options(callback: Callback) -> Callback:
    """Add the flags that say what to learn from and how, and pass the command `request` and `recipe`."""

    @wraps(callback)
    def gathered(**given: Any) -> Any:
        return callback(request=_request(given), recipe=_recipe(given), **given)

    return _learning_flags(gathered)


def training_options(callback: Callback) -> Callback:
    """`learning_options`, with windows and tables, and also pass `folds` and `cluster`."""

    @wraps(callback)
    def gathered(**given: Any) -> Any:
        _check_combination(given)
        request = _request(
            given,
            settings=_settings(given_flags({name: given.pop(name) for name in WINDOW_FLAGS})),
            is_table=given.pop("table"),
            label=given.pop("label"),
            group=given.pop("group"),
        )
        return callback(request=request, recipe=_recipe(given), **given)

    return _learning_flags(_further_flags(gathered))


def _request(given: dict[str, Any], **further: Any) -> DataRequest:
    """Takes its flags out of `given`, as `_recipe` does."""
    from breathwise.trainer.data.labels import Bins
    from breathwise.trainer.data.request import DataRequest

    features, bins = given.pop("features"), given.pop("bins")
    return DataRequest(
        paths=given.pop("data"),
        features=None if features is None else [name.strip() for name in features.split(",")],
        bins=None if bins is None else Bins.parse(bins),
        **{name: given.pop(name) for name in ("task", "person", "rate_hz", "columns")},
        **further,
    )


def _recipe(given: dict[str, Any]) -> Recipe:
    from breathwise.trainer.recipe import Recipe

    if given["generations"] and not given["rules"].startswith("hefca"):
        raise InputError(f"--generations is for HEFCA, and {given['rules']} breeds none; leave one out")
    assistant = given.pop("assistant")
    if assistant.startswith("keras"):
        _require_keras()
    return Recipe(
        assistant=None if assistant == "none" else assistant,
        **{name: given.pop(name) for name in ("rules", "seed", "paper", "generations")},
    )


def _settings(given: dict[str, float]) -> FeatureSettings:
    from pydantic import ValidationError

    from breathwise.features import FeatureSettings

    try:
        return FeatureSettings(**given)
    except ValidationError as error:
        problem = re.sub("|".join(WINDOW_FLAGS), lambda name: flag_of(name[0]), describe_invalid(error))
        raise InputError(problem) from error


def _check_combination(given: dict[str, Any]) -> None:
    if not given["table"] and (given["label"] or given["group"]):
        raise InputError("--label and --group name the columns of a feature table; add --table")
    if given["table"] and (given["rate_hz"] or given["columns"]):
        raise InputError("--rate and --columns describe recordings; choose a table's columns with --features")
    for name in ("person", *WINDOW_FLAGS) if given["table"] else ():
        if given[name] is not None:
            raise InputError(f"{flag_of(name)} is for recordings, not for a feature table; leave it out")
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
    if path.exists() and path.suffix.lower() in DATA_SUFFIXES:
        raise InputError(
            f"{path} looks like data, and is left alone; choose a new name that ends in {suffix}"
        )


def starts_with(path: Path, columns: Sequence[str]) -> bool:
    """Whether a CSV file has our own header. It may then be replaced, unlike one that may be a recording."""
    if not path.is_file():
        return False
    header = ",".join(columns)
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        return stream.read(len(header)) == header


def show_progress(line: str) -> None:
    click.echo(line, err=True)
