"""Makes the JSON Schema that ships as `schema.json`: `python -m breathwise.messages.schema` rewrites it."""

import json
from pathlib import Path
from typing import Any

from pydantic.json_schema import models_json_schema

from breathwise.messages.commands import COMMANDS
from breathwise.messages.history import Today
from breathwise.messages.reports import Ack, Event, GuideProgress, Health, Reading
from breathwise.messages.topics import COMMAND_PREFIX

SCHEMA_PATH = Path(__file__).with_name("schema.json")
REPORTS = {
    "reading": Reading,
    "state": Reading,
    "event": Event,
    "health": Health,
    "guide": GuideProgress,
    "ack": Ack,
    "today": Today,
}


def build_schema() -> dict[str, Any]:
    """Describes an object whose keys are topic leaves, so `{"reading": message}` validates one message."""
    reports = {leaf: (kind, "serialization") for leaf, kind in REPORTS.items()}
    commands = {COMMAND_PREFIX + name: (kind, "validation") for name, kind in COMMANDS.items()}
    by_leaf: dict[str, Any] = reports | commands
    references, definitions = models_json_schema(list(by_leaf.values()), title="Breathwise MQTT messages")
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {leaf: references[kind_and_mode] for leaf, kind_and_mode in by_leaf.items()},
        **definitions,
    }


if __name__ == "__main__":
    SCHEMA_PATH.write_text(json.dumps(build_schema(), indent=1) + "\n")
