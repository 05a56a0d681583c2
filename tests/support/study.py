"""The commands that docs/study.md shows."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
NEED_A_RADAR = ("breathwise run ", "breathwise guide ")


def study_commands():
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/study.md").read_text(), re.DOTALL)
    return [line for block in blocks for line in block.splitlines()]
