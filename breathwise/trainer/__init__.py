"""Rule learners and voting as scikit-learn estimators, and their export. Needs the `train` extra."""

from breathwise.trainer.assistants import make_assistant
from breathwise.trainer.dobscv import DOBSCV
from breathwise.trainer.export import export_model
from breathwise.trainer.farchd import FARCHDClassifier, FARCHDOVOClassifier, GLFARCHDOVOClassifier
from breathwise.trainer.hefca import HEFCAClassifier
from breathwise.trainer.one_vs_one import OneVsOneRuleClassifier
from breathwise.trainer.voting import ConfidenceVotingClassifier

__all__ = [
    "DOBSCV",
    "ConfidenceVotingClassifier",
    "FARCHDClassifier",
    "FARCHDOVOClassifier",
    "GLFARCHDOVOClassifier",
    "HEFCAClassifier",
    "OneVsOneRuleClassifier",
    "export_model",
    "make_assistant",
]
