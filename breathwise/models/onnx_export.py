"""A whole model as one ONNX graph of standard operators. It mirrors `Model.decide`, step for step.

The rules are computed in double precision, as they are in Python, so that near ties fall the same way.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper
from onnx.utils import Extractor

from breathwise import __version__
from breathwise.models import archive
from breathwise.models.assistant import IR_VERSION, OPSET, TIE_TOLERANCE, AssistantSettings
from breathwise.models.gate import MAX_CONFIDENCE, Calibration, Gate
from breathwise.models.model import Model
from breathwise.models.rule_table import NO_RULE, RuleTable, Straightener

UNKNOWN = -1
INPUT_DOC = (
    "A row for each case, and a column for each of the metadata's features. Real units; NaN if missing."
)
OUTPUTS = {
    "label": (TensorProto.INT64, "An index into the metadata's classes, or -1 for unknown."),
    "confidence": (TensorProto.FLOAT, "The chance that the likeliest class is right."),
    "by_rules": (TensorProto.BOOL, "Whether the rules decided, and not the assistant."),
    "rule": (TensorProto.INT64, "The deciding rule's index into the metadata's rules, or -1."),
}


class Tensor:
    """A value in a graph that is being built. Operators and methods add a node, and give its output."""

    # So that `array * tensor` comes here, and is not taken apart by NumPy.
    __array_ufunc__ = None

    def __init__(self, graph: onnx.GraphProto, name: str) -> None:
        self.graph, self.name = graph, name

    def op(self, kind: str, *others: Any, **attributes: Any) -> "Tensor":
        """Apply an operator to this tensor and `others`, which may be numbers or arrays."""
        inputs = [self.name, *(self.constant(other).name for other in others)]
        output = f"{kind.lower()}_{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(kind, inputs, [output], **attributes))
        return Tensor(self.graph, output)

    def constant(self, value: Any) -> "Tensor":
        """Python's floats become doubles, and its integers 64-bit ones."""
        if isinstance(value, Tensor):
            return value
        name = f"constant_{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return Tensor(self.graph, name)

    def __add__(self, other: Any) -> "Tensor":
        return self.op("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.op("Sub", other)

    def __mul__(self, other: Any) -> "Tensor":
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self.op("Div", other)

    def __gt__(self, other: Any) -> "Tensor":
        return self.op("Greater", other)

    def __ge__(self, other: Any) -> "Tensor":
        return self.op("GreaterOrEqual", other)

    def __and__(self, other: Any) -> "Tensor":
        return self.op("And", other)

    def __invert__(self) -> "Tensor":
        return self.op("Not")

    def where(self, if_true: Any, if_false: Any) -> "Tensor":
        return self.op("Where", if_true, if_false)

    def cast(self, kind: int = TensorProto.DOUBLE) -> "Tensor":
        return self.op("Cast", to=kind)

    def clip(self, lows: Any, highs: Any) -> "Tensor":
        return self.op("Max", lows).op("Min", highs)

    def columns(self, indices: Any) -> "Tensor":
        return self.op("Gather", np.asarray(indices, dtype=np.int64), axis=1)

    def look_up(self, table: Any) -> "Tensor":
        """The entries of `table` at these indices."""
        return self.constant(table).op("Gather", self)

    def pick(self, indices: "Tensor") -> "Tensor":
        """One column of each row."""
        return self.op("GatherElements", indices.widen(), axis=1).op("Squeeze", [1])

    def widen(self, axis: int = 1) -> "Tensor":
        return self.op("Unsqueeze", [axis])

    def with_column(self, value: float) -> "Tensor":
        """The matrix with one more column, which holds `value`."""
        return self.op("Pad", [0, 0, 0, 1], value)

    def sum(self, axis: int = 1) -> "Tensor":
        return self.op("ReduceSum", [axis], keepdims=0)

    def max(self, axis: int = 1) -> "Tensor":
        return self.op("ReduceMax", axes=[axis], keepdims=0)

    def min(self, axis: int = 1) -> "Tensor":
        return self.op("ReduceMin", axes=[axis], keepdims=0)

    def argmax(self) -> "Tensor":
        return self.op("ArgMax", axis=1, keepdims=0)


class _Rows(NamedTuple):
    """Runtimes differ in what their operators make of NaN, so it is taken out first and kept as a flag."""

    values: Tensor
    is_missing: Tensor


class _Answer(NamedTuple):
    label: Tensor
    confidence: Tensor
    by_rules: Tensor
    rule: Tensor


def whole_graph(model: Model, metadata: Mapping[str, str]) -> onnx.ModelProto:
    manifest = model.manifest
    shape: list[str | int] = ["rows", len(manifest.features)]
    features = helper.make_tensor_value_info("features", TensorProto.FLOAT, shape, INPUT_DOC)
    whole = helper.make_model(
        helper.make_graph([], "breathwise", [features], []),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="breathwise",
        producer_version=__version__,
        doc_string=f"Breathwise model {model.id} for {manifest.task}: {', '.join(manifest.classes)}",
    )
    helper.set_model_props(whole, dict(metadata))
    given = Tensor(whole.graph, features.name)
    rows = _Rows(given.op("IsNaN").where(0.0, given.cast()), given.op("IsNaN"))

    answer = _by_rules(model, rows)
    if manifest.assistant is not None:
        assistant = onnx.load_from_string(archive.read_part(model.content, archive.ASSISTANT))
        label, confidence = _by_assistant(whole, assistant, manifest.assistant, rows)
        answer = answer._replace(
            label=answer.by_rules.where(answer.label, label),
            confidence=answer.by_rules.where(answer.confidence, confidence),
        )
    can_judge = _can_judge(model, rows)
    is_answered = can_judge & (answer.confidence > 1 / len(manifest.classes))
    by_rules = can_judge & answer.by_rules
    confidence = can_judge.where(answer.confidence.op("Min", manifest.highest_confidence), 0.0)
    final = _Answer(
        label=is_answered.where(answer.label, UNKNOWN),
        confidence=confidence.cast(TensorProto.FLOAT),
        by_rules=by_rules,
        rule=by_rules.where(answer.rule, NO_RULE),
    )
    for name, (kind, doc) in OUTPUTS.items():
        whole.graph.node.append(helper.make_node("Identity", [getattr(final, name).name], [name]))
        whole.graph.output.append(helper.make_tensor_value_info(name, kind, ["rows"], doc))
    onnx.checker.check_model(whole)
    return whole


def _by_rules(model: Model, rows: _Rows) -> _Answer:
    table, gate = model.voter.rules, model.voter.gate
    if not table.rules:
        zeros = rows.is_missing.cast().sum() * 0.0
        return _Answer(zeros.cast(TensorProto.INT64), zeros, zeros > 0.0, zeros.cast(TensorProto.INT64))
    arrays, firing = table.arrays, _firing(table, rows)
    votes = _votes(table, firing)
    if table.is_pairwise:
        label, ballot, rival_strength = _least_dominated(votes, table.class_counts)
    else:
        label = ballot = votes.argmax()
        rival_strength = label.widen().op("Equal", np.arange(arrays.n_ballots)).where(0.0, votes).max()
    strength = votes.pick(ballot)
    rule = ballot.widen().op("Equal", arrays.ballots).where(firing, 0.0).argmax()
    fired = strength > 0.0
    score = _gate_score(gate, rule, strength, rival_strength)
    by_rules = fired if model.voter.assistant is None else fired & (score >= gate.threshold)
    return _Answer(label, fired.where(_chance(gate.calibration, score), 0.0), by_rules, rule)


def _firing(table: RuleTable, rows: _Rows) -> Tensor:
    """Each rule's degree times its weight, as rows by rules."""
    arrays = table.arrays
    values = _straightened(arrays.straighten, rows.values, len(table.ranges)).columns(arrays.features)
    steps = (values.clip(arrays.floors, arrays.ceilings) - arrays.lows) * arrays.n_steps / arrays.widths
    outside = (steps - steps.clip(arrays.starts, arrays.ends)).op("Abs")
    memberships = (outside.op("Neg") + 1.0).op("Max", 0.0)
    memberships = rows.is_missing.columns(arrays.features).where(0.0, memberships).with_column(1.0)
    degrees = memberships.columns(arrays.rule_terms[0])
    for terms in arrays.rule_terms[1:]:
        degrees *= memberships.columns(terms)
    return degrees * arrays.weights


def _straightened(straightener: Straightener, values: Tensor, n_features: int) -> Tensor:
    knotted, starts = straightener.features, straightener.starts
    if not len(knotted):
        return values
    passed = (values.columns(knotted).widen().clip(starts, straightener.ends) - starts) / straightener.widths
    straight = passed.sum() * straightener.steps + straightener.lows
    sources = np.arange(n_features)
    sources[knotted] = n_features + np.arange(len(knotted))
    return values.op("Concat", straight, axis=1).columns(sources)


def _votes(table: RuleTable, firing: Tensor) -> Tensor:
    """The votes, as rows by ballots. Each ballot's list of rules is padded with one that never fires."""
    arrays = table.arrays
    rules_by_ballot = np.full((arrays.n_ballots, np.bincount(arrays.ballots).max()), len(table.rules))
    for ballot in arrays.used_ballots:
        rules = np.flatnonzero(arrays.ballots == ballot)
        rules_by_ballot[ballot, : len(rules)] = rules
    grouped = firing.with_column(0.0).columns(rules_by_ballot)
    return grouped.max(axis=2) if table.combine == "winner" else grouped.sum(axis=2)


def _least_dominated(votes: Tensor, class_counts: tuple[int, ...]) -> tuple[Tensor, Tensor, Tensor]:
    """The winning class, its ballot against its closest rival, and that rival's vote."""
    n_classes = len(class_counts)
    ballots = np.arange(n_classes**2).reshape(n_classes, n_classes)
    against = votes.columns(ballots.T.ravel())
    leads = (votes - against) / (votes + against).op("Max", np.finfo(float).tiny)
    # Leads lie between -1 and 1, so these stand in for the infinities.
    standing = (votes.columns(ballots).max(axis=2) > 0.0).where(leads.columns(ballots).min(axis=2), -2.0)
    by_size = np.argsort(-np.array(class_counts), kind="stable")
    label = standing.columns(by_size).argmax().look_up(by_size)
    own_leads = (votes > 0.0).where(leads, 2.0).op("GatherElements", label.look_up(ballots), axis=1)
    ballot = label * n_classes + own_leads.op("Neg").argmax()
    return label, ballot, against.pick(ballot)


def _gate_score(gate: Gate, rule: Tensor, strength: Tensor, rival_strength: Tensor) -> Tensor:
    lead = (strength - rival_strength) / (strength > 0.0).where(strength + rival_strength, 1.0)
    own_weight, rival_weight, lead_weight = gate.weights
    weighed = strength * own_weight + rival_strength * rival_weight + lead * lead_weight
    return rule.look_up(gate.rule_offsets) + weighed


def _chance(calibration: Calibration, score: Tensor) -> Tensor:
    return (score * calibration.slope + calibration.intercept).op("Sigmoid").op("Min", MAX_CONFIDENCE)


def _by_assistant(
    whole: onnx.ModelProto, assistant: onnx.ModelProto, settings: AssistantSettings, rows: _Rows
) -> tuple[Tensor, Tensor]:
    """The assistant's class for every row, and the chance that it is right."""
    probabilities = _embed(whole, assistant, _scaled(settings, rows).cast(TensorProto.FLOAT))
    weighted = probabilities.cast() * np.array(settings.class_weights)
    best = weighted.max()
    label = (weighted >= best.widen() * (1 - TIE_TOLERANCE)).cast().argmax()
    share = (best / weighted.sum()).op("Min", MAX_CONFIDENCE)
    log_odds = (share / (share.op("Neg") + 1.0)).op("Log")
    return label, _chance(settings.calibration, log_odds)


def _scaled(settings: AssistantSettings, rows: _Rows) -> Tensor:
    scaling, parts = settings.scaling, []
    if scaling.numeric:
        scaler = scaling.apply
        centred = (rows.values.columns(scaling.numeric) - scaler.means).clip(scaler.lows, scaler.highs)
        parts.append(rows.is_missing.columns(scaling.numeric).where(0.0, centred / scaler.deviations))
    if scaling.indicators:
        # No category has a code under zero, so the lowest of all can stand for a missing value.
        columns = [column for column, _ in scaling.indicators]
        codes = [-np.inf if code is None else float(code) for _, code in scaling.indicators]
        coded = rows.is_missing.where(-np.inf, rows.values.op("Max", -1.0))
        parts.append(coded.columns(columns).op("Equal", codes).cast())
    return parts[0].op("Concat", *parts[1:], axis=1)


def _embed(whole: onnx.ModelProto, assistant: onnx.ModelProto, inputs: Tensor) -> Tensor:
    """Copy in the nodes that lead to the assistant's last output, which holds its probabilities."""
    ends = [assistant.graph.input[0].name], [assistant.graph.output[-1].name]
    graph = compose.add_prefix(Extractor(assistant).extract_model(*ends), "assistant/").graph
    whole.graph.node.append(helper.make_node("Identity", [inputs.name], [graph.input[0].name]))
    whole.graph.node.extend(graph.node)
    whole.graph.initializer.extend(graph.initializer)
    versions = {opset.domain: opset.version for opset in assistant.opset_import}
    for domain in sorted({node.domain for node in graph.node} - {""}):
        whole.opset_import.append(helper.make_opsetid(domain, versions[domain]))
    return Tensor(whole.graph, graph.output[0].name)


def _can_judge(model: Model, rows: _Rows) -> Tensor:
    """False for a row that lacks a required feature, or that is unfamiliar."""
    is_unusable = rows.is_missing.op("Or", rows.values.op("Abs") >= np.inf)
    is_required = np.isin(np.arange(len(model.manifest.features)), model.required_columns)
    can_judge = ~((is_unusable & is_required).cast().sum() > 0.0)
    if (familiarity := model.manifest.familiarity) is None:
        return can_judge
    means, spreads = familiarity.as_matrices(model.manifest.feature_names)
    offsets = (rows.values.widen() - np.nan_to_num(means)) / np.nan_to_num(spreads, nan=1.0)
    offsets = rows.is_missing.widen().op("Or", np.isnan(means)).where(0.0, offsets)
    return can_judge & ~((offsets * offsets).sum(axis=2).min() > familiarity.limit**2)
