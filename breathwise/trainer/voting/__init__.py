"""Confidence-based voting as a scikit-learn estimator."""

from breathwise.trainer.voting.classifier import ConfidenceVotingClassifier

__all__ = ["ConfidenceVotingClassifier"]
