"""The hybrid evolutionary fuzzy classification algorithm; docs/algorithms.md describes the method."""

from breathwise.trainer.hefca.classifier import HEFCAClassifier

__all__ = ["HEFCAClassifier"]
