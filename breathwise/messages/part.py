"""What every published message is made of."""

from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

SCHEMA_VERSION = 1


class Part(BaseModel):
    """A message, or a part of one. Fields added to a reading need defaults: an outbox holds older ones."""

    model_config = ConfigDict(frozen=True, serialize_by_alias=True, use_attribute_docstrings=True)


def _require_version(schema: dict[str, Any]) -> None:
    schema["required"].insert(0, "schema")


class Report(Part):
    model_config = ConfigDict(json_schema_extra=_require_version)

    schema_version: int = Field(default=SCHEMA_VERSION, alias="schema")

    def to_bytes(self) -> bytes:
        return self.model_dump_json().encode()


def utc_text(time: datetime | float) -> str:
    """A wall time, or Unix seconds, as messages spell it."""
    moment = time if isinstance(time, datetime) else datetime.fromtimestamp(time, UTC)
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
