"""What a session stores beside its samples, so that any part of it gives the daemon's readings again."""

from __future__ import annotations

from collections.abc import Mapping

from pydantic import BaseModel, ConfigDict, ValidationError

from breathwise.errors import InputError, describe_invalid, require_format
from breathwise.features.baseline import Baseline
from breathwise.status import Activity

# Rows of formats 1 and 2 are bare baselines.
CHECKPOINT_FORMAT = 3


class Checkpoint(BaseModel):
    """All that a reading takes from further back than a session's lead-in, or from outside the signal."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: int = CHECKPOINT_FORMAT
    baseline: Baseline | None
    activity: Activity | None
    """Sleep or the exercise. The other activities are found from the signal."""


def read_row(values: Mapping[str, object], source: object) -> Checkpoint | Baseline:
    """Read a row of a session's baselines. `source` names the session in any complaint."""
    if "baseline" not in values:
        return Baseline.from_stored(values, source)
    require_format(values.get("format"), CHECKPOINT_FORMAT, f"the baseline in {source}")
    stored = values["baseline"]
    baseline = Baseline.from_stored(stored, source) if isinstance(stored, Mapping) else stored
    try:
        return Checkpoint.model_validate({**values, "baseline": baseline})
    except ValidationError as error:
        raise InputError(f"the baseline in {source} is damaged ({describe_invalid(error)})") from error
