"""What is handed to an estimator, checked and turned into numbers."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from breathwise.arrays import Floats
from breathwise.errors import InputError
from breathwise.models.frames import NUMBER_KINDS, category_text, column_numbers, is_frame, is_number
from breathwise.models.rule_table import MAX_LEVELS

# By column, the texts of a frame's categories in the order of their codes.
Categories = Mapping[int, tuple[str, ...]]


def find_categories(X: Any, coded: Sequence[int | str] | None) -> Categories:
    """The values of a frame's categorical and text columns. Numbers in `coded` columns are codes already."""
    if not is_frame(X):
        return {}
    categories = {}
    for index, (name, column) in enumerate(X.items()):
        if column.dtype.kind in NUMBER_KINDS + "mMc":
            continue
        is_declared, cells = column.dtype == "category", column.dropna()
        values = column.cat.remove_unused_categories().cat.categories if is_declared else set(cells)
        is_listed = coded is not None and (index in coded or name in coded)
        n_numbers = sum(map(is_number, values))
        if n_numbers == len(values) and (is_listed or not is_declared):
            continue
        if 2 * n_numbers > len(values) and not (is_declared or is_listed):
            continue  # numbers with a stray word, which `column_numbers` will name
        if len(values) > MAX_LEVELS:
            raise InputError(
                f"column {name!r} has {len(values)} categories, and a feature may have {MAX_LEVELS}; "
                "merge the rare ones, or drop it"
            )
        texts = map(category_text, values)
        categories[index] = tuple(dict.fromkeys(texts if is_declared else sorted(texts)))
    return categories


def training_rows(estimator: Any, X: Any, y: Any, categories: Categories) -> tuple[Floats, NDArray[Any]]:
    """Records the columns' number and names on the estimator."""
    if hasattr(y, "isna") and (n_unlabelled := int(np.sum(y.isna().to_numpy()))):
        raise InputError(f"y has no label in {n_unlabelled} of its {len(y)} rows; drop those rows")
    rows, targets = validate_data(
        estimator, _coded(X, categories), y, dtype=np.float64, ensure_all_finite="allow-nan"
    )
    check_classification_targets(targets)
    return rows, targets


def new_rows(estimator: Any, X: Any, categories: Categories) -> Floats:
    if is_frame(X) and hasattr(estimator, "feature_names_in_"):
        # Columns in another order must be named as that, before one of them is blamed for its contents.
        validate_data(estimator, X, skip_check_array=True, reset=False)
    rows: Floats = validate_data(
        estimator, _coded(X, categories), dtype=np.float64, ensure_all_finite="allow-nan", reset=False
    )
    return rows


def column_names(estimator: Any) -> list[str]:
    default = [f"x{index}" for index in range(estimator.n_features_in_)]
    return list(getattr(estimator, "feature_names_in_", default))


def column_indices(estimator: Any, columns: Sequence[int | str]) -> list[int]:
    """The indices of columns that are given by position, by name, or as a mask."""
    names = column_names(estimator)
    if len(columns) == len(names) and np.asarray(columns).dtype == bool:
        return np.flatnonzero(columns).tolist()
    for column in columns:
        if column not in names and not (isinstance(column, Integral) and -len(names) <= column < len(names)):
            raise InputError(f"nominal_features names {column!r}, which is none of the {len(names)} columns")
    return [names.index(column) if isinstance(column, str) else column for column in columns]


def _coded(X: Any, categories: Categories) -> Any:
    if not is_frame(X):
        return X
    coded = X.copy(deep=False)
    for index, (_, column) in enumerate(X.items()):
        if index in categories or not (
            isinstance(column.dtype, np.dtype) and column.dtype.kind in NUMBER_KINDS
        ):
            coded.isetitem(index, column_numbers(column, categories.get(index)))
    return coded
