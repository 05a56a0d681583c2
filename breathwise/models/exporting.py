"""A model for other programs: its rules as CSV or JSON, or the whole of it as ONNX. See docs/export.md."""

import csv
import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from breathwise.errors import InputError, install_advice
from breathwise.files import write_atomically
from breathwise.models.model import Model
from breathwise.models.rule_table import Condition, RuleTable
from breathwise.spreadsheet import as_text

EXPORT_FORMAT = 1
CSV_COLUMNS = ("rule_id", "if", "then", "rather_than", "weight")
# Rounding must not leave a term holding by 1e-16 where it has ended.
DEGREE_DECIMALS = 12


def export(model: Model, path: str | Path) -> None:
    """Write the rules to a `.csv` or `.json` file, or the whole model to an `.onnx` file."""
    path = Path(path)
    match path.suffix.lower():
        case ".csv":
            content = rules_csv(model).encode()
        case ".json":
            content = (json.dumps(rules_json(model), indent=1, ensure_ascii=False) + "\n").encode()
        case ".onnx":
            content = _whole_onnx(model)
        case _:
            raise InputError(
                f"{path} names no format; end it in .csv or .json for the rules, or .onnx for the whole model"
            )
    write_atomically(path, content)


def rules_csv(model: Model) -> str:
    """A row for each rule, with the span of every numeric condition."""
    features, classes, wording = model.manifest.features, model.manifest.classes, model.wording
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(CSV_COLUMNS)
    for rule_id, rule in model.rules.items():
        conditions = [
            wording.condition(term) if features[term.feature].values else wording.condition_with_span(term)
            for term in rule.conditions
        ]
        rival = None if rule.rival is None else classes[rule.rival]
        cells = " AND ".join(conditions) or "anything", classes[rule.label], rival
        writer.writerow([rule_id, *map(as_text, cells), f"{rule.weight:.3f}"])
    return text.getvalue()


def rules_json(model: Model) -> dict[str, Any]:
    table, classes = model.voter.rules, model.manifest.classes
    rules = [
        {
            "id": rule_id,
            "text": model.wording.rule(rule),
            "class": classes[rule.label],
            "rival": None if rule.rival is None else classes[rule.rival],
            "weight": rule.weight,
            "conditions": [_condition(model, term) for term in rule.conditions],
        }
        for rule_id, rule in model.rules.items()
    ]
    return {
        **_description(model),
        "class_counts": table.class_counts,
        "combine": table.combine,
        "one_vs_one": table.is_pairwise,
        "rules": rules,
    }


def _description(model: Model) -> dict[str, Any]:
    """What a reader needs to feed a model and understand it. It names no person and no session."""
    manifest = model.manifest
    return {
        "format": EXPORT_FORMAT,
        "model": model.id,
        "task": manifest.task,
        "trained_on": manifest.trained_on,
        "verdict": manifest.scores.verdict if manifest.scores else None,
        "classes": manifest.classes,
        "features": [feature.model_dump(exclude={"versus_rest"}) for feature in manifest.features],
        "feature_settings": manifest.feature_settings,
        "activities": manifest.activities,
    }


def _condition(model: Model, term: Condition) -> dict[str, Any]:
    feature = model.manifest.features[term.feature]
    named = {"feature": feature.name, "text": model.wording.condition(term)}
    if feature.values is not None:
        return {**named, "equals": feature.values[term.level]}
    return {**named, "points": _corners(model.voter.rules, term)}


def _corners(table: RuleTable, term: Condition) -> list[tuple[float, float]]:
    """A numeric term as (value, degree) points, with straight lines between them and flat ends."""
    low, high = table.ranges[term.feature]
    if low == high or term.n_levels == 1:
        return [(low, float(term.holds(np.zeros(1))[0]))]
    corners = (np.array([term.start - 1, term.start, term.end, term.end + 1]) / term.n_steps).clip(0, 1)
    # The scale bends at each knot, and so does the term.
    knots = np.linspace(0, 1, len(table.knots[term.feature]) if table.knots else 0)
    shares = np.union1d(corners, knots[(corners[0] < knots) & (knots < corners[-1])])
    degrees = term.holds(shares).round(DEGREE_DECIMALS)
    values = (table.value_at(term.feature, share) for share in shares)
    return list(dict(zip(values, degrees.tolist(), strict=True)).items())


def _whole_onnx(model: Model) -> bytes:
    try:
        from breathwise.models.onnx_export import whole_graph
    except ModuleNotFoundError as error:
        raise InputError(f"writing ONNX {install_advice('train')}") from error
    described = _description(model) | {"rules": [model.wording.rule(rule) for rule in model.rules.values()]}
    metadata = {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for key, value in described.items()
        if value is not None
    }
    content: bytes = whole_graph(model, metadata).SerializeToString()
    return content
