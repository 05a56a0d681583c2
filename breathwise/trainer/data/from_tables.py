"""Examples from feature tables."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from breathwise.arrays import Floats
from breathwise.errors import InputError
from breathwise.models import Feature
from breathwise.models.manifest import MAX_CLASSES
from breathwise.sensor.recording.columns import is_time, words_of
from breathwise.trainer.data.examples import UNNAMED, Examples, Progress, Unit
from breathwise.trainer.data.fingerprints import Source, row_fingerprints
from breathwise.trainer.data.labels import Bins, Texts, one_spelling, word_key
from breathwise.trainer.data.tables import FeatureTable, read_table

TABLE_ID_DIGITS = 32
# Beyond this, labels that seldom repeat are measurements or names.
PLAUSIBLE_CLASSES = 10
MIN_ORDERED_ROWS = 20  # fewer may be in order by chance
ORDERED_SHARE = 0.9
BOOKKEEPING_WORDS = {
    "id", "idx", "index", "no", "nr", "num", "number", "row", "line", "unnamed", "seq", "date", "day",
    "run", "trial", "block", "session", "sample", "window", "epoch", "segment", "frame", "record", "file",
    "subject", "subj", "participant", "person", "user", "pid", "start", "end", "onset", "timestamp", "time",
}  # fmt: skip


def examples_from_tables(
    paths: Sequence[Path],
    *,
    label: str | None = None,
    group: str | None = None,
    task: str | None = None,
    features: Sequence[str] | None = None,
    coded_like: Sequence[Feature] | None = None,
    classes: Sequence[str] = (),
    bins: Bins | None = None,
    progress: Progress = lambda _: None,
) -> Examples:
    """The rows of all tables, which need the first one's features.

    For a trained model, `coded_like` gives the codes of its nominal values and `classes` its spellings.
    """
    first = read_table(paths[0], label, group, features)
    tables = [first, *(read_table(path, label, group, first.feature_names) for path in paths[1:])]
    warnings = [] if features else list(bookkeeping_notes(first.feature_names, first.rows))
    for warning in warnings:
        progress(f"Warning: {warning}")
    described = tuple(coded_like or _describe(tables))
    by_id: dict[str, tuple[FeatureTable, Floats, Source]] = {}
    copy_notes = []
    for path, table in zip(paths, tables, strict=True):
        rows = _recoded(table, described, path)
        table_id = hashlib.sha256(rows.tobytes()).hexdigest()[:TABLE_ID_DIGITS]
        if table_id in by_id:
            copy_notes.append(f"{by_id[table_id][2].name} holds the same rows as {path}, which counts once.")
        by_id[table_id] = table, rows, Source(str(path), table_id, row_fingerprints(rows), table.simulated)
    distinct, all_rows, sources = zip(*by_id.values(), strict=True)
    labels, notes = _respelt(np.concatenate([table.labels for table in distinct]), classes)
    n_classes = len(np.unique(labels))
    if bins is None and n_classes > min(MAX_CLASSES, max(len(labels) // 2, PLAUSIBLE_CLASSES)):
        raise InputError(
            f"{paths[0]}: column {first.label_name!r} holds {n_classes} different labels, "
            "too many to be classes; name the column of classes with --label, or bin ratings with --bins"
        )
    groupings: dict[Unit, Texts] = {"rows": np.arange(len(labels)).astype(str)}
    if group is not None:
        groups = np.concatenate([table.groups for table in distinct])
        groups, group_notes = _respelt(np.where(groups == "", UNNAMED, groups))
        groupings, notes = {"groups": groups}, notes + group_notes
    examples = Examples(
        task=task or first.label_name,
        features=described,
        rows=np.concatenate(all_rows),
        labels=labels,
        groupings=groupings,
        sources=sources,
        row_noun="rows",
        ranges=first.ranges if len(distinct) == 1 else None,
        notes=(*copy_notes, *notes, *warnings),
        places={
            "file": np.repeat([source.name for source in sources], list(map(len, all_rows))),
            "row": np.concatenate([np.arange(1, len(rows) + 1) for rows in all_rows]),
        },
    )
    return examples if bins is None else _binned(examples, bins)


def _respelt(names: Texts, preferred: Sequence[str] = ()) -> tuple[Texts, list[str]]:
    spelling, notes = one_spelling(names, preferred)
    return np.array([spelling[name] for name in names.tolist()]), notes


def _binned(examples: Examples, bins: Bins) -> Examples:
    ratings = examples.labels.tolist()
    classes = np.array([bins.class_of(rating) or "" for rating in ratings])
    kept = np.flatnonzero(classes != "")
    return replace(
        examples.take(kept),
        labels=classes[kept],
        sources=examples.sources,
        places={name: column[kept] for name, column in examples.places.items()},
        notes=(*examples.notes, *bins.notes_on(ratings)),
    )


def _describe(tables: Sequence[FeatureTable]) -> list[Feature]:
    features = []
    for column, name in enumerate(tables[0].feature_names):
        values = list(tables[0].categories.get(column, ()))
        for table in tables[1:]:
            known = set(map(word_key, values))
            values += [value for value in table.categories.get(column, ()) if word_key(value) not in known]
        is_nominal = column in tables[0].categories
        features.append(Feature(name=name, words=name, values=tuple(values) if is_nominal else None))
    return features


def _recoded(table: FeatureTable, features: Sequence[Feature], path: Path) -> Floats:
    """The rows with each nominal value under the code that `features` gives it; an unknown one is missing."""
    rows = table.rows.copy()
    for column, feature in enumerate(features):
        own_values = table.categories.get(column)
        if feature.values is None:
            if own_values is not None:
                raise InputError(f"{path}: column {feature.name!r} holds text, but must hold numbers")
            continue
        code_of = {value: code for code, value in enumerate(feature.values)}
        by_key = {word_key(value): code for value, code in code_of.items()}
        is_known = ~np.isnan(rows[:, column])
        texts = (own_values[int(cell)] if own_values else f"{cell:g}" for cell in rows[is_known, column])
        rows[is_known, column] = [code_of.get(text, by_key.get(word_key(text), np.nan)) for text in texts]
    return rows


def bookkeeping_notes(names: Sequence[str], rows: Floats) -> Iterator[str]:
    """Warn of features that say where a row came from. Labels come in runs, so these give them away."""
    columns = zip(names, rows.T, strict=True)
    if suspects := [name for name, column in columns if _is_bookkeeping_name(name) or _is_counter(column)]:
        yield (
            f"Learnt as features, though they look like times, ids or row numbers: {', '.join(suspects)}. "
            "They can give the label away; name the true features with --features, or pass an id as --group."
        )


def _is_bookkeeping_name(name: str) -> bool:
    words = [word for each in words_of(name) if (word := each.rstrip("0123456789"))]
    without_units = set(words) - {"s", "ms"}
    has_only_such_words = bool(without_units) and without_units <= BOOKKEEPING_WORDS
    return len(name) > 1 and (has_only_such_words or is_time(name) or words[-1:] == ["id"])


def _is_counter(column: Floats) -> bool:
    """Whether a column nearly always rises, or falls; a count may start again for each person."""
    steps = np.diff(column)
    return len(column) >= MIN_ORDERED_ROWS and max((steps > 0).mean(), (steps < 0).mean()) >= ORDERED_SHARE
