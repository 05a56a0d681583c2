"""What the benchmarks share: the real data's folder, CPU timing, a cache to resume from, and tables."""

import os
import sys
import time
from pathlib import Path

from joblib import Memory

# Decorate a slow step with `resumable.cache`; delete the folder to measure afresh.
resumable = Memory(Path(__file__).with_name(".cache"), verbose=0)


def data_folder():
    folder = os.environ.get("BREATHWISE_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        sys.exit("Set BREATHWISE_TEST_DATA to the folder of real data; docs/benchmarks.md describes it.")
    return Path(folder)


def cpu_seconds(action):
    started_s = time.process_time()
    action()
    return time.process_time() - started_s


def forest_seconds(rows, labels):
    """The unit of training time: a default random forest's fit on one thread, the best of three."""
    from sklearn.ensemble import RandomForestClassifier

    return min(
        cpu_seconds(lambda: RandomForestClassifier(random_state=0).fit(rows, labels)) for _ in range(3)
    )


def print_table(header, rows):
    """Print a Markdown table, ready for docs/benchmarks.md."""
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(str(cell) for cell in cells) + " |")
    print()
