"""The second opinion: any classifier that turns scaled features into class probabilities.

Training and the daemon share the scaling, so both see equal bits.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from breathwise.arrays import Floats, Ints
from breathwise.models.archive import Record
from breathwise.models.gate import MAX_CONFIDENCE, Calibration
from breathwise.models.rule_table import MAX_LEVELS

# A forest's tied votes differ in their last bits between scikit-learn and ONNX; they must stay tied.
TIE_TOLERANCE = 1e-5
# Far beyond any training row, and far below what would overflow a network.
MAX_DEVIATIONS = 1000.0

Column = Annotated[int, Field(ge=0)]
Code = Annotated[int, Field(ge=0, lt=MAX_LEVELS)]

# onnxruntime's own builds report their use over the internet unless this is set before they start.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# A tensor that is kept in another file names it under this key, and protobuf stores keys as plain text.
EXTERNAL_DATA_KEY = b"location"
FATAL_MESSAGES_ONLY = 4
# Fixed, so that a newer trainer's files still load on a device with an older onnxruntime.
OPSET = 17
ML_OPSET = 1
IR_VERSION = 8


class Scaling(Record):
    """Standardised `numeric` columns, zero where missing, then a 0 or 1 for each of the `indicators`.

    An indicator (column, code) tells whether a nominal column holds that code; (column, None), whether the
    column is missing. `limits` is empty, or has for each numeric column the (low, high) to clip it to.
    """

    numeric: tuple[Column, ...]
    means: tuple[float, ...]
    deviations: tuple[Annotated[float, Field(gt=0)], ...]
    indicators: tuple[tuple[Column, Code | None], ...]
    limits: tuple[tuple[float, float], ...] = ()

    @model_validator(mode="after")
    def _one_of_each_per_column(self) -> Self:
        if not len(self.numeric) == len(self.means) == len(self.deviations):
            raise ValueError("needs one mean and one deviation for each numeric column")
        if len(self.limits) not in (0, len(self.numeric)):
            raise ValueError("needs limits for every numeric column, or for none")
        return self

    @property
    def columns(self) -> tuple[int, ...]:
        """The feature behind each input of the assistant."""
        return (*self.numeric, *(column for column, _ in self.indicators))

    @cached_property
    def apply(self) -> "Scaler":
        return Scaler(self)


class Scaler:
    """A `Scaling` laid out for NumPy."""

    def __init__(self, scaling: Scaling) -> None:
        self.columns = np.array(scaling.columns, dtype=np.intp)
        self.means, self.deviations = np.array(scaling.means), np.array(scaling.deviations)
        self.lows, self.highs = -MAX_DEVIATIONS * self.deviations, MAX_DEVIATIONS * self.deviations
        if scaling.limits:
            self.lows, self.highs = (np.array(scaling.limits).T - self.means).clip(self.lows, self.highs)
        self.codes = np.array([code for _, code in scaling.indicators], dtype=float)

    def __call__(self, rows: Floats) -> Floats:
        inputs = rows[:, self.columns].astype(float, copy=False)
        numbers, flags = inputs[:, : len(self.means)], inputs[:, len(self.means) :]
        numbers -= self.means
        np.minimum(np.maximum(numbers, self.lows, out=numbers), self.highs, out=numbers)
        numbers /= self.deviations
        numbers[np.isnan(numbers)] = 0
        flags[:] = np.where(np.isnan(self.codes), np.isnan(flags), flags == self.codes)
        return np.ascontiguousarray(inputs, dtype=np.float32)


class AssistantSettings(Record):
    """How a model feeds its assistant and reads its answers.

    `class_weights` multiply the probabilities, which undoes uneven class sizes where that is wanted.
    """

    name: str
    scaling: Scaling
    class_weights: tuple[Annotated[float, Field(gt=0)], ...]
    calibration: Calibration


@dataclass(frozen=True)
class Assistant:
    settings: AssistantSettings
    classify: Callable[[Floats], Floats]

    def probabilities(self, rows: Floats) -> Floats:
        return self.classify(self.settings.scaling.apply(rows))

    def answer(self, rows: Floats) -> tuple[Ints, Floats]:
        """Each row's class, and the chance that it is right."""
        label, log_odds = choose(self.probabilities(rows), self.settings.class_weights)
        return label, self.settings.calibration.chance(log_odds)


def choose(probabilities: Floats, class_weights: tuple[float, ...]) -> tuple[Ints, Floats]:
    """The likeliest class after weighting, the first on a tie, and its log odds."""
    weighted = probabilities * np.array(class_weights)
    best = weighted.max(axis=1)
    label = (weighted >= best[:, np.newaxis] * (1 - TIE_TOLERANCE)).argmax(axis=1)
    share = np.minimum(best / weighted.sum(axis=1), MAX_CONFIDENCE)
    return label, np.log(share / (1 - share))


class OnnxGraph:
    """Runs an assistant frugally, since it is asked about one row every few seconds.

    It takes float32 rows; the graph's last output holds their class probabilities.
    """

    def __init__(self, content: bytes) -> None:
        """Raises ValueError for a graph that is unsound or not self-contained."""
        if EXTERNAL_DATA_KEY in content:
            raise ValueError("the assistant refers to data outside the model file")
        import onnxruntime  # only models with an assistant pay for its memory

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.load_model_format", "ONNX")
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = FATAL_MESSAGES_ONLY
        try:
            self._session = onnxruntime.InferenceSession(
                content, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
            self._input = self._session.get_inputs()[0].name
            self._outputs = [self._session.get_outputs()[-1].name]
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ValueError(f"the assistant cannot be loaded: {_first_line(error)}") from error

    def __call__(self, inputs: Floats) -> Floats:
        try:
            probabilities: Floats = self._session.run(self._outputs, {self._input: inputs})[0]
        except Exception as error:
            raise ValueError(f"the assistant cannot be run: {_first_line(error)}") from error
        return probabilities


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
