"""A guided recording: timed blocks, each with a prompt and the labels that it earns."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from breathwise.errors import InputError, describe_invalid, require_format
from breathwise.messages.names import Name

PROTOCOL_FORMAT = 1
BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("protocols").glob("*.toml"))}


class Block(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    prompt: str = Field(min_length=1, max_length=500)
    duration_s: float = Field(ge=1, le=3600)
    labels: dict[Name, Name] = Field(default={}, max_length=16)
    baseline: bool = False


class Protocol(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Name
    blocks: list[Block] = Field(min_length=1, max_length=100)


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
