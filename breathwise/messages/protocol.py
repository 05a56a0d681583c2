"""A guided protocol: timed blocks, each with a prompt, and perhaps labels, a pace or a question."""

import re
import tomllib
from itertools import groupby
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from breathwise.errors import InputError, describe_invalid, require_format
from breathwise.messages.names import Name

PROTOCOL_FORMAT = 1
BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("protocols").glob("*.toml"))}
MIN_PACE_BPM, MAX_PACE_BPM = 5, 30


class Rating(BaseModel):
    """A question that is asked after a block. The answer becomes the block's label of `task`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    task: Name
    question: str = Field(min_length=1, max_length=500)
    answers: dict[Name, Name] | list[Name] = Field(min_length=2, max_length=16)
    """The label that each answer earns, or a list of answers that are labels themselves."""

    @property
    def label_by_answer(self) -> dict[str, str]:
        return self.answers if isinstance(self.answers, dict) else {each: each for each in self.answers}


class Block(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    prompt: str = Field(min_length=1, max_length=500)
    duration_s: float = Field(ge=1, le=3600)
    labels: dict[Name, Name] = Field(default={}, max_length=16)
    baseline: bool = False
    pace_bpm: float | None = Field(default=None, ge=MIN_PACE_BPM, le=MAX_PACE_BPM)
    rating: Rating | None = None
    condition: Name | None = None
    """Neighbouring blocks of one condition stay together, and the conditions are counterbalanced."""

    @model_validator(mode="after")
    def _pace_teaches_nothing(self) -> Self:
        if self.pace_bpm and (self.baseline or self.labels or self.rating):
            raise ValueError("paced breathing trains no model and is no baseline, so it takes no label")
        return self


class Protocol(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Name
    blocks: list[Block] = Field(min_length=1, max_length=100)

    @property
    def stores_anything(self) -> bool:
        return any(block.labels or block.rating or block.baseline for block in self.blocks)

    @property
    def is_counterbalanced(self) -> bool:
        return any(block.condition for block in self.blocks)

    def for_participant(self, number: int) -> Self:
        """The conditions in this participant's order. Blocks without a condition keep their places."""
        groups = [list(blocks) for _, blocks in groupby(self.blocks, lambda block: block.condition)]
        conditions = [group for group in groups if group[0].condition]
        reordered = (conditions[index] for index in balanced_order(len(conditions), number))
        groups = [next(reordered) if group[0].condition else group for group in groups]
        return self.model_copy(update={"blocks": [block for group in groups for block in group]})


def balanced_order(n_conditions: int, participant: int) -> list[int]:
    """A row of a Williams square: each condition is as often in each place, and after each other one.

    That takes as many participants as conditions or, if their number is odd, twice as many.
    """
    first_row = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(n_conditions)]
    n_squares, shift = divmod(participant - 1, n_conditions)
    row = [(condition + shift) % n_conditions for condition in first_row]
    is_mirrored = n_conditions % 2 == 1 and n_squares % 2 == 1
    return row[::-1] if is_mirrored else row


def participant_number(person: str | None) -> int:
    """The number that ends a name such as p07, else 1."""
    digits = re.search(r"\d+$", person or "")
    return int(digits[0]) if digits else 1


def built_in_protocol(name: str) -> Protocol:
    """Never reads a path, since a command must not make the device open its own files."""
    if name not in BUILT_IN:
        raise InputError(f"this device knows the protocols {', '.join(BUILT_IN)}")
    return load_protocol(name)


def load_protocol(name_or_path: str) -> Protocol:
    """A built-in protocol, or one from a TOML file."""
    path = BUILT_IN.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        raise InputError(f"{name_or_path} is neither a TOML file nor one of {', '.join(BUILT_IN)}")
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        require_format(content.pop("format", PROTOCOL_FORMAT), PROTOCOL_FORMAT, path)
        return Protocol.model_validate({"name": path.stem, **content})
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid UTF-8 TOML: {error}") from error
    except ValidationError as error:
        raise InputError(f"{path}: {describe_invalid(error)}") from error
