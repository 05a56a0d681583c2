"""The zip around a model's parts, read in bounded time and memory whatever it holds."""

import io
import zipfile
import zlib
from collections.abc import Mapping

from pydantic import BaseModel, ConfigDict

MANIFEST = "manifest.json"
RULES = "rules.bin"
VECTORS = "vectors.json"
ASSISTANT = "assistant.onnx"

MEGABYTE = 1_000_000
MAX_MODEL_BYTES = 16 * MEGABYTE
MAX_PART_BYTES = {MANIFEST: 2 * MEGABYTE, RULES: MEGABYTE, VECTORS: 2 * MEGABYTE, ASSISTANT: 64 * MEGABYTE}
MAX_ENTRIES = 64
ENTRY_SIGNATURE = b"PK\x01\x02"


class Record(BaseModel):
    """The base of all that a model file stores as JSON. Unknown keys are ignored, so more can be added."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


def pack_parts(parts: Mapping[str, bytes]) -> bytes:
    """The same parts give the same bytes: a bare ZipInfo carries no time of writing."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, part in parts.items():
            archive.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def read_part(content: bytes, name: str) -> bytes:
    """Unpack one part of a model file.

    Raises ValueError if the part is absent, damaged or larger than its limit.
    """
    # zipfile lists every entry before anything can be checked.
    if content.count(ENTRY_SIGNATURE) > MAX_ENTRIES:
        raise ValueError(f"the zip holds more than {MAX_ENTRIES} files")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if name not in archive.namelist():
                raise ValueError(f"{name} is missing")
            entry = archive.getinfo(name)
            if entry.file_size > MAX_PART_BYTES[name]:
                raise ValueError(f"{name} unpacks to more than {MAX_PART_BYTES[name] // MEGABYTE} MB")
            # zipfile bounds what it unpacks in one step only for these two methods.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(f"{name} is compressed by another method than deflate")
            with archive.open(name) as part:
                return part.read(entry.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OverflowError) as error:
        raise ValueError(f"the zip cannot be read: {error}") from error
