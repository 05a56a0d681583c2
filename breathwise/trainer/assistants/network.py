"""The default assistant: scikit-learn's multilayer perceptron, with a recipe to suit the number of rows."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from breathwise.arrays import Floats

SMALL_ROWS = 1000
SMALL_LAYERS = (16,)
SMALL_PENALTY = 3.0
SMALL_STEPS = 50

LARGE_LAYERS = (64, 32)
LARGE_PENALTY = 1.5
BATCH_ROWS = 256
# (learning rate, steps, least epochs): a high rate travels far, and the low one that follows settles.
LARGE_STAGES = ((0.01, 900, 9), (0.001, 300, 3))


class Network(ClassifierMixin, BaseEstimator):
    """A ReLU network on standardised features. The weight penalty, not an early stop, limits its fit."""

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = validate_data(self, X, y)
        train = _train_small if len(rows) <= SMALL_ROWS else _train_large
        with warnings.catch_warnings():
            # The recipes set the number of steps, so reaching it is no cause for a warning.
            warnings.simplefilter("ignore", ConvergenceWarning)
            # scikit-learn answers Ctrl-C with a warning and a half-trained network.
            warnings.filterwarnings("error", "Training interrupted")
            try:
                self.network_ = train(rows, labels, self.random_state)
            except UserWarning as warning:
                raise warning.__context__ or warning from None
        self.classes_ = self.network_.classes_
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        probabilities: Floats = self.network_.predict_proba(validate_data(self, X, reset=False))
        return probabilities

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        predicted: NDArray[Any] = self.classes_[likeliest]
        return predicted


def _train_small(rows: Floats, labels: NDArray[Any], seed: int | None) -> MLPClassifier:
    network = MLPClassifier(SMALL_LAYERS, solver="lbfgs", alpha=SMALL_PENALTY, max_iter=SMALL_STEPS)
    return network.set_params(random_state=seed).fit(rows, labels)


def _train_large(rows: Floats, labels: NDArray[Any], seed: int | None) -> MLPClassifier:
    epochs_per_step = BATCH_ROWS / len(rows)
    # scikit-learn charges the whole penalty to every batch; this charges it once an epoch.
    alpha = LARGE_PENALTY * epochs_per_step
    network = MLPClassifier(
        LARGE_LAYERS, alpha=alpha, batch_size=BATCH_ROWS, warm_start=True, random_state=seed
    )
    for rate, n_steps, least_epochs in LARGE_STAGES:
        n_epochs = max(least_epochs, round(n_steps * epochs_per_step))
        network.set_params(learning_rate_init=rate, max_iter=n_epochs, n_iter_no_change=np.inf).fit(
            rows, labels
        )
    return network
