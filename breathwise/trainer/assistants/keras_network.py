"""The voting paper's network, in Keras. TensorFlow is imported only when one is fitted."""

import logging
import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from breathwise.arrays import Floats, Ints

BATCH_ROWS = 100
BETA_1 = 0.95
BETA_2 = 0.999
DECAY_PER_STEP = 0.005
MAX_SEED = 2**31 - 1


class KerasNetwork(ClassifierMixin, BaseEstimator):
    """Sigmoid layers and a softmax, trained by Adam with a decaying rate.

    The defaults are the paper's recipe for its benchmark tables.
    """

    def __init__(
        self,
        hidden_units: Sequence[int] = (100, 50),
        learning_rate: float = 0.003,
        n_epochs: int = 25,
        random_state: int | None = None,
    ) -> None:
        self.hidden_units = hidden_units
        self.learning_rate = learning_rate
        self.n_epochs = n_epochs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        _quieten_tensorflow()
        import keras

        rows, targets = validate_data(self, X, y, dtype=np.float32)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        random = check_random_state(self.random_state)
        self.network_ = self._layers(random)
        rate = keras.optimizers.schedules.InverseTimeDecay(self.learning_rate, 1, DECAY_PER_STEP)
        batches = self._batches(rows, labels, random)
        # All steps run in one call into TensorFlow: a call per batch would cost more than the batch.
        self.network_.compile(
            keras.optimizers.Adam(rate, BETA_1, BETA_2),
            "sparse_categorical_crossentropy",
            steps_per_execution=len(batches),
        )
        self.network_.fit(batches, shuffle=False, verbose=0)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(self.network_(validate_data(self, X, dtype=np.float32, reset=False)))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        predicted: NDArray[Any] = self.classes_[likeliest]
        return predicted

    def _layers(self, random: np.random.RandomState) -> Any:
        import keras

        def dense(units: int, activation: str) -> Any:
            start = keras.initializers.GlorotUniform(random.randint(MAX_SEED))
            return keras.layers.Dense(units, activation, kernel_initializer=start)

        return keras.Sequential(
            [
                keras.Input((self.n_features_in_,)),
                *(dense(units, "sigmoid") for units in self.hidden_units),
                dense(len(self.classes_), "softmax"),
            ]
        )

    def _batches(self, rows: Floats, labels: Ints, random: np.random.RandomState) -> Any:
        import tensorflow as tf

        order = tf.data.Dataset.range(len(rows)).shuffle(len(rows), seed=random.randint(MAX_SEED))
        epochs = order.batch(BATCH_ROWS).repeat(self.n_epochs)
        return epochs.map(lambda batch: (tf.gather(rows, batch), tf.gather(labels, batch)))


def _quieten_tensorflow() -> None:
    """Silence TensorFlow.

    It would report on absent GPUs, and warn of tracing each new network, all over the progress display.
    """
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # oneDNN announces itself whatever the log level.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
