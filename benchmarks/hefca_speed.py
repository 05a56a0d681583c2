"""What a HEFCA fit costs. Name the parts to run: forests, threads, scaling, memory (default: all)."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from benchmarks.common import cpu_seconds, forest_seconds, print_table
from benchmarks.hefca_fits import split
from breathwise.trainer.hefca import HEFCAClassifier

AUTHORS_FORESTS = {"phoneme": 590, "segment": 2100}


def training_rows(name):
    """Of the first fold. The kernels are compiled or loaded here, so that no timing includes that."""
    rows, labels, _, _ = split(name, 0)
    HEFCAClassifier(n_generations=1, tune=False).fit(rows, labels)
    return rows, labels


def fit_seconds(rows, labels, **parameters):
    return cpu_seconds(partial(HEFCAClassifier(random_state=0, **parameters).fit, rows, labels))


def forests():
    lines = []
    for name, authors in AUTHORS_FORESTS.items():
        rows, labels = training_rows(name)
        forest_s = forest_seconds(rows, labels)
        fits_s = [fit_seconds(rows, labels, tune=tune) for tune in (False, True)]
        lines.append([name, authors, *(f"{fit_s / forest_s:.1f} ({fit_s:.1f} s)" for fit_s in fits_s)])
    print_table(["Forests per fit", "The author's C++", "`tune=False`", "Default"], lines)


def threads():
    """By the wall clock, so it needs two idle cores."""
    rows, labels = training_rows("magic")
    wall_s, tables = [], []
    for n_jobs in (1, 2):
        started_s = time.perf_counter()
        tables.append(HEFCAClassifier(n_jobs=n_jobs, random_state=0).fit(rows, labels).rule_table_)
        wall_s.append(time.perf_counter() - started_s)
    cells = [
        f"{wall_s[0]:.1f} s",
        f"{wall_s[1]:.1f} s",
        f"{wall_s[0] / wall_s[1]:.2f}",
        tables[0] == tables[1],
    ]
    print_table(["Data set", "One thread", "Two threads", "Speed-up", "Same rules"], [["magic", *cells]])


def scaling():
    rows, labels = training_rows("magic")
    tenth_s, whole_s = (fit_seconds(rows[::step], labels[::step]) for step in (10, 1))
    print_table(
        ["Data set", f"{len(rows[::10]):,} rows", f"{len(rows):,} rows", "Ratio"],
        [["magic", f"{tenth_s:.1f} s", f"{whole_s:.1f} s", f"{whole_s / tenth_s:.1f}"]],
    )


def peak_megabytes():
    fit_seconds(*training_rows("magic"))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def memory():
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as fresh_process:
        peak_mb = fresh_process.submit(peak_megabytes).result()
    print_table(["Data set", "Peak memory of the whole process"], [["magic", f"{peak_mb:.0f} MB"]])


PARTS = {part.__name__: part for part in (forests, threads, scaling, memory)}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(PARTS):
        sys.exit(__doc__)
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
