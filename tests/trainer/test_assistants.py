from importlib.util import find_spec

import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

from breathwise import InputError
from breathwise.models.assistant import OnnxGraph
from breathwise.trainer.assistants import make_assistant
from breathwise.trainer.assistants.to_onnx import assistant_to_onnx
from breathwise.trainer.voting.scaling_fit import fit_scaling


def ring(n_rows, seed=0):
    rows = np.random.default_rng(seed).normal(size=(n_rows, 2)).astype(np.float32)
    return rows, (np.hypot(*rows.T) > 1.2).astype(int)


@pytest.mark.parametrize("n_rows", [500, 1500])
def test_the_network_learns_a_curved_boundary_without_warnings(n_rows, recwarn):
    assert make_assistant(random_state=0).fit(*ring(n_rows)).score(*ring(2000, seed=1)) > 0.95
    assert not recwarn.list


def test_ctrl_c_stops_the_network(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPClassifier, "_backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        make_assistant().fit(*ring(1500))


def test_an_unknown_kind_lists_the_known():
    with pytest.raises(InputError, match="network, tree, forest, keras"):
        make_assistant("svm")


def test_scaling_encodes_nominal_missing_and_constant_columns():
    nan = np.nan
    scaling = fit_scaling(np.array([[1, 0, 0.1], [3, 2, 0.1], [nan, 2, 0.1]]), nominal_features=[1])
    # Columns: both numbers, whether the first is missing, and the two codes that were seen.
    np.testing.assert_allclose(
        scaling.apply(np.array([[4, 0, 0.1], [nan, 2, 0.6], [2, 1, nan], [2, nan, 0.1]])),
        [[2, 0, 0, 1, 0], [0, 0.5, 1, 0, 1], [0, 0, 0, 0, 0], [0, 0, 0, 0, 0]],
        atol=1e-6,
    )


@pytest.mark.skipif(find_spec("tensorflow") is None, reason="TensorFlow is absent: install the keras extra")
@pytest.mark.parametrize(
    ("kind", "layers", "n_epochs"), [("keras", [100, 50, 2], 25), ("keras-small", [20, 2], 5)]
)
def test_the_papers_networks_learn_and_export(kind, layers, n_epochs):
    rows, _ = ring(450)
    labels = (rows.sum(axis=1) > 0).astype(int)
    assistant = make_assistant(kind, random_state=0).fit(rows, labels)
    assert [layer.units for layer in assistant.network_.layers] == layers
    assert int(assistant.network_.optimizer.iterations) == 5 * n_epochs
    assert assistant.score(rows, labels) > 0.9
    exported = OnnxGraph(assistant_to_onnx(assistant, n_inputs=2))
    np.testing.assert_allclose(exported(rows), assistant.predict_proba(rows), atol=1e-5)
