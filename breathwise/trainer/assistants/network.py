"""The default assistant: scikit-learn's multilayer perceptron, with a recipe to suit the number of rows."""

import warnings
from typing import Any, Self

from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from breathwise.arrays import Floats

SMALL_ROWS = 1000


class Network(ClassifierMixin, BaseEstimator):
    """Takes standardised features."""

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = validate_data(self, X, y)
        if len(rows) <= SMALL_ROWS:
            network = MLPClassifier(
                (16,), solver="lbfgs", alpha=5.0, max_iter=60, random_state=self.random_state
            )
        else:
            network = MLPClassifier((128, 64), alpha=0.01, max_iter=40, random_state=self.random_state)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.network_ = network.fit(rows, labels)
        self.classes_ = network.classes_
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        probabilities: Floats = self.network_.predict_proba(validate_data(self, X, reset=False))
        return probabilities

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        predicted: NDArray[Any] = self.classes_[likeliest]
        return predicted
