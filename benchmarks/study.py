"""Runs the commands of docs/study.md as written, on its simulated participants, and prints their scores."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.study import NEED_A_RADAR, ROOT, study_commands


def main():
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with TemporaryDirectory() as scratch:
        Path(scratch, "examples").symlink_to(ROOT / "examples")
        for command in study_commands():
            if not command.startswith(NEED_A_RADAR):
                print(f"\n$ {command}", flush=True)
                subprocess.run(command, shell=True, cwd=scratch, env=environment, check=True)


if __name__ == "__main__":
    main()
