"""Runs an assistant's ONNX graph, frugally: it is asked about one row every few seconds."""

import os

from breathwise.arrays import Floats

# onnxruntime's own builds report their use over the internet unless this is set before they start.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# A tensor that is kept in another file names it under this key, and protobuf stores keys as plain text.
EXTERNAL_DATA_KEY = b"location"
FATAL_MESSAGES_ONLY = 4
# Fixed, so that a newer trainer's files still load on a device with an older onnxruntime.
OPSET = 17
ML_OPSET = 1
IR_VERSION = 8


class OnnxGraph:
    """Takes float32 rows; the graph's last output holds their class probabilities."""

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
