"""The base of everything that a model file stores as JSON."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Unknown keys are ignored, so that a later release can add descriptions without a new format."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
