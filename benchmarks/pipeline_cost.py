"""CPU per reading beside NeuroKit2, and how `analyze` scales from one hour to ten."""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import neurokit2
import numpy as np

from benchmarks.common import cpu_seconds, print_table
from breathwise.features import Pipeline
from breathwise.sensor import Samples
from breathwise.sensor.simulator import ChestDisplacement, CwRadar, Person, Scene, simulate
from tests.support.readings import SETTINGS

ROUNDS = 15
READINGS_PER_ROUND = 24
# A child's peak memory starts at its parent's size, so a small go-between starts the command.
USAGE_OF_COMMAND = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""
# Each front end, with how many seconds of samples one call hands over.
CASES = {
    "One channel, 10 Hz": (ChestDisplacement(sample_rate_hz=10), 5),
    "I/Q on a clean arc, 10 Hz": (CwRadar(sample_rate_hz=10), 5),
    "Noisy I/Q (all views), 10 Hz": (CwRadar(sample_rate_hz=10, noise=80), 5),
    "I/Q, 100 Hz, ten calls a second": (CwRadar(sample_rate_hz=100), 0.1),
}


def breathing(front_end, duration_s):
    return simulate(Person(), [Scene("calm", duration_s)], front_end=front_end)


def cost_per_reading(front_end, chunk_s):
    """Seconds per reading and the ratio to NeuroKit2: medians over alternating rounds."""
    round_s = READINGS_PER_ROUND * SETTINGS.step_s
    samples = Samples.join(list(breathing(front_end, (ROUNDS + 1) * round_s)))
    size = round(chunk_s * front_end.sample_rate_hz)
    chunks = [samples[first : first + size] for first in range(0, len(samples), size)]
    window = next(breathing(ChestDisplacement(sample_rate_hz=10), 30)).values[:, 0]
    pipeline, rest = Pipeline(SETTINGS), iter(chunks)

    def ours():
        for chunk in itertools.islice(rest, round(round_s / chunk_s)):
            pipeline.push(chunk)

    def theirs():
        for _ in range(READINGS_PER_ROUND):
            neurokit2.rsp_findpeaks(neurokit2.rsp_clean(window, sampling_rate=10), sampling_rate=10)

    _warm_up, *rounds = [(cpu_seconds(ours), cpu_seconds(theirs)) for _ in range(ROUNDS + 1)]
    ours_s, theirs_s = np.transpose(rounds)
    return median(ours_s) / READINGS_PER_ROUND, median(ours_s / theirs_s)


def cost_of_analyze(hours, folder):
    """CPU seconds and peak resident megabytes of the whole command."""
    path = folder / "recording.csv"
    with path.open("w") as file:
        file.write("time_s,i,q\n")
        for chunk in breathing(CwRadar(sample_rate_hz=20), hours * 3600):
            np.savetxt(file, np.column_stack([chunk.time_s, chunk.values]), fmt="%.2f,%d,%d")
    command = [sys.executable, "-m", "breathwise", "analyze", "--json", path]
    report = subprocess.run(
        [sys.executable, "-c", USAGE_OF_COMMAND, *command], capture_output=True, check=True
    )
    cpu_s, peak_kb = map(float, report.stdout.split())
    return cpu_s, peak_kb / 1024


def main():
    rows = []
    for name, case in CASES.items():
        seconds, ratio = cost_per_reading(*case)
        rows.append([name, f"{1000 * seconds:.1f}", f"{ratio:.1f}"])
    print_table(["Input", "CPU per reading, ms", "Times NeuroKit2"], rows)
    with tempfile.TemporaryDirectory() as folder:
        costs = {hours: cost_of_analyze(hours, Path(folder)) for hours in (1, 10)}
    print_table(
        ["Hours analysed", "CPU, s", "Peak memory, MB"],
        [[hours, f"{cpu_s:.1f}", f"{peak_mb:.0f}"] for hours, (cpu_s, peak_mb) in costs.items()],
    )


if __name__ == "__main__":
    main()
