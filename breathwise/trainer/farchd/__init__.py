"""FARC-HD fuzzy association rules: alone, one-vs-one, and with learnt granularity."""

from breathwise.trainer.farchd.classifier import FARCHDClassifier
from breathwise.trainer.farchd.pairwise import FARCHDOVOClassifier, GLFARCHDOVOClassifier

__all__ = ["FARCHDClassifier", "FARCHDOVOClassifier", "GLFARCHDOVOClassifier"]
