"""An estimator whose fits are kept on disk, so that a benchmark of voting resumes and shares them."""

from joblib import Memory
from sklearn.base import BaseEstimator, clone

from benchmarks.common import resumable

# Forests are large, and compress well.
compressed = Memory(resumable.location, compress=1, verbose=0)


@compressed.cache
def fit_once(estimator, rows, labels):
    return clone(estimator).fit(rows, labels)


class Remembered(BaseEstimator):
    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, rows, labels):
        self.fitted_ = fit_once(clone(self.estimator), rows, labels)
        return self

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.__dict__.get("fitted_", self.estimator), name)
