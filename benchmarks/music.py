"""The voting paper's music experiment, Tables 7 to 10, with ten simulated people."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import print_table
from benchmarks.guided_sessions import write_guided_sessions

N_PEOPLE = 10
METHODS = ("rules", "assistant", "voting")
PAPER_ACCURACY = {"liked": (0.616, 0.550, 0.600), "listened": (0.613, 0.750, 0.688)}


def evaluate(folder, task):
    flags = ["--task", task, "--features", "rate", "--per-span", "--folds", str(N_PEOPLE), "--json"]
    command = [sys.executable, "-m", "breathwise", "evaluate", folder, *flags]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def accuracy_row(task, result):
    ours = (f"{result['methods'][name]['accuracy']:.3f}" for name in ("majority", *METHODS))
    n_rows = sum(count["rows"] for count in result["counts"])
    paper = " / ".join(f"{accuracy:.3f}" for accuracy in PAPER_ACCURACY[task])
    return [task, "simulated" if result["simulated"] else "recorded", n_rows, *ours, paper]


def confusion_rows(task, result):
    for name in METHODS:
        scores = result["methods"][name]
        for label, counts in zip(result["classes"], scores["confusion"], strict=True):
            per_fold = (f"{count / result['n_folds']:.1f}" for count in counts)
            yield [task, name, label, *per_fold, f"{scores['f_measure'][label]:.3f}"]


def main():
    with TemporaryDirectory() as scratch:
        folder = write_guided_sessions(Path(scratch), "music", N_PEOPLE, sessions_each=1)
        results = {task: evaluate(folder, task) for task in PAPER_ACCURACY}
    print_table(
        ["Task", "Data", "Rows", "Constant guess", "Rules", "Assistant", "Voting", "Paper, real people"],
        [accuracy_row(task, result) for task, result in results.items()],
    )
    print_table(
        ["Task (simulated)", "Method", "True class", "First class", "Second class", "Reject", "F-measure"],
        [row for task, result in results.items() for row in confusion_rows(task, result)],
    )


if __name__ == "__main__":
    main()
