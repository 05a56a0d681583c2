"""Inference: rule tables, the assistant, voting, the model file and its export."""

from breathwise.models.archive import MAX_MODEL_BYTES
from breathwise.models.exporting import export
from breathwise.models.manifest import Feature
from breathwise.models.model import Model, Prediction, load_model

__all__ = ["MAX_MODEL_BYTES", "Feature", "Model", "Prediction", "export", "load_model"]
