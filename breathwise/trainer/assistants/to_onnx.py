"""A fitted assistant as an ONNX graph whose last output is the class probabilities."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from breathwise.errors import InputError
from breathwise.models.assistant import IR_VERSION, ML_OPSET, OPSET
from breathwise.trainer.assistants.keras_network import KerasNetwork
from breathwise.trainer.assistants.network import Network

GRAPH_NAME = "assistant"


def assistant_to_onnx(assistant: BaseEstimator, n_inputs: int) -> bytes:
    if isinstance(assistant, KerasNetwork):
        graph = _from_keras(assistant.network_, n_inputs)
    else:
        graph = _from_sklearn(assistant.network_ if isinstance(assistant, Network) else assistant, n_inputs)
    graph.ir_version = IR_VERSION
    graph.graph.name = GRAPH_NAME
    graph.graph.doc_string = ""
    # The converters list these in the order of a set, which differs from one process to the next.
    graph.opset_import.sort(key=lambda opset: opset.domain)
    content: bytes = graph.SerializeToString()
    return content


def _from_sklearn(estimator: BaseEstimator, n_inputs: int) -> Any:
    from skl2onnx import to_onnx

    try:
        return to_onnx(
            estimator,
            np.zeros((1, n_inputs), dtype=np.float32),
            options={"zipmap": False},
            target_opset={"": OPSET, "ai.onnx.ml": ML_OPSET},
        )
    except (RuntimeError, NameError) as error:  # skl2onnx's ways to say that it knows no such estimator
        raise InputError(
            f"a {type(estimator).__name__} cannot be exported to ONNX; use an assistant from make_assistant"
        ) from error


def _from_keras(network: Any, n_inputs: int) -> Any:
    import tensorflow as tf
    import tf2onnx

    signature = [tf.TensorSpec((None, n_inputs), tf.float32, name="X")]
    graph, _ = tf2onnx.convert.from_function(tf.function(lambda rows: network(rows)), signature, opset=OPSET)
    return graph
