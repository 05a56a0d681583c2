"""What `train` costs with its defaults, from session files to a scored model."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import forest_seconds, print_table
from benchmarks.guided_sessions import write_guided_sessions
from breathwise.trainer.cluster import workers
from breathwise.trainer.data.request import DataRequest, load_examples
from breathwise.trainer.recipe import Recipe
from breathwise.trainer.training import train_model

SESSIONS_PER_HOUR = 5
N_FOLDS = 5


def quietly(_line):
    pass


def retrain(n_people, sessions_each):
    """The examples, and the CPU seconds spent on features and on learning."""
    with TemporaryDirectory() as scratch, workers(None):
        folder = write_guided_sessions(Path(scratch), "calm-stress", n_people, sessions_each)
        started_s = time.process_time()
        examples = load_examples(DataRequest([folder]), quietly)
        measured_s = time.process_time()
        train_model(examples, Recipe(), N_FOLDS, quietly)
        return examples, measured_s - started_s, time.process_time() - measured_s


def cost_row(hours):
    examples, features_s, learning_s = retrain(hours, SESSIONS_PER_HOUR)
    forest_s = forest_seconds(examples.rows, examples.labels)
    seconds = (f"{each:.2f}" for each in (features_s, learning_s, forest_s))
    return [hours, len(examples.rows), *seconds, f"{(features_s + learning_s) / forest_s:.0f}"]


def main():
    retrain(1, 1)  # compiles the kernels
    print_table(
        ["Hours", "Windows", "Features, s", "Folds and final fit, s", "One forest, s", "Forests"],
        [cost_row(int(hours)) for hours in sys.argv[1:] or (1, 10)],
    )


if __name__ == "__main__":
    main()
