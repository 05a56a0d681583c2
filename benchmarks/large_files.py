"""Peak memory and CPU time of `analyze` on large files, whole and truncated.

Writes about 1 GB into a temporary folder.
"""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile

from benchmarks.common import print_table

HOUR_S = 3600
RATE_BPM = 12
WAV_SIZE_AT = 40


def write_files(folder):
    import edfio
    import numpy as np
    import soundfile

    def chest(start_s, end_s, rate_hz):
        time_s = np.arange(start_s * rate_hz, end_s * rate_hz) / rate_hz
        noise = np.random.default_rng(start_s).normal(0, 0.02, len(time_s))
        return np.sin(2 * np.pi * RATE_BPM / 60 * time_s) + noise

    digital = np.round(9000 * chest(0, 8 * HOUR_S, 256)).astype(np.int16)
    names = [*(f"EEG {number}" for number in range(19)), "Resp"]
    signals = [edfio.EdfSignal.from_digital(digital, 256, label=name) for name in names]
    stages = [
        edfio.EdfAnnotation(start_s, 30, f"stage {start_s // 900 % 4}")
        for start_s in range(0, 8 * HOUR_S, 30)
    ]
    edfio.Edf(signals, annotations=stages).write(folder / "night.edf")

    digital.repeat(4).tofile(folder / "ward.dat")
    lines = ["ward 4 256 0", *(f"ward.dat 16 1/V 16 0 0 0 0 {name}" for name in names[-4:])]
    (folder / "ward.hea").write_text("\n".join(lines))

    with soundfile.SoundFile(folder / "radar.wav", "w", 44_100, 2) as sound:
        angle = chest(0, 60, 44_100)
        minute = 0.5 * np.column_stack([np.cos(angle), np.sin(angle)])
        for _ in range(60):
            sound.write(minute)
    with (folder / "radar.wav").open("r+b") as stream:  # as if the recorder had never been stopped
        stream.seek(WAV_SIZE_AT)
        stream.write(bytes(4))

    sidecar = {"SamplingFrequency": 256, "StartTime": 0, "Columns": ["respiratory"]}
    (folder / "physio.json").write_text(json.dumps(sidecar))
    rows = "".join(f"{value}\n" for value in digital[: 256 * HOUR_S].tolist())
    (folder / "sub-01_physio.tsv.gz").write_bytes(gzip.compress(rows.encode(), 1))
    (folder / "sub-02_physio.tsv.gz").write_bytes(1000 * gzip.compress(b"0\n" * 5 * 10**6))


def analyze(path):
    """Peak megabytes, CPU seconds, and the median rate or the message."""
    with TemporaryFile("w+") as output:
        command = [sys.executable, "-m", "breathwise", "analyze", "--json", path.name]
        process = subprocess.Popen(command, stdout=output, stderr=output, cwd=path.parent)
        _, status, usage = os.wait4(process.pid, 0)
        output.seek(0)
        lines = output.read().splitlines()
    readings = (json.loads(line) for line in lines if line.startswith("{"))
    rates = [reading["rate_bpm"] for reading in readings if reading["rate_bpm"]]
    result = lines[-1] if status else f"{median(rates):.1f} a minute in {len(rates)} readings"
    return f"{usage.ru_maxrss * 1024 / 1e6:.0f}", f"{usage.ru_utime + usage.ru_stime:.1f}", result


def main():
    cases = {
        "EDF+, 8 h, 20 channels at 256 Hz": ("night.edf", "night.edf"),
        "WFDB, 8 h, 4 channels at 256 Hz, of no stated length": ("ward.hea", "ward.dat"),
        "WAV, 1 h, stereo at 44.1 kHz, never closed": ("radar.wav", "radar.wav"),
        "BIDS, 1 h at 256 Hz": ("sub-01_physio.tsv.gz", "sub-01_physio.tsv.gz"),
    }
    rows = []
    with TemporaryDirectory() as name:
        folder = Path(name)
        # Written by another process, since a child's peak counts what it was forked from.
        subprocess.run([sys.executable, "-m", "benchmarks.large_files", name], check=True)
        for title, (named, data) in cases.items():
            size = (folder / data).stat().st_size
            rows.append([title, f"{size / 1e6:.0f}", *analyze(folder / named)])
            os.truncate(folder / data, size * 9 // 10)
            rows.append(["The same, truncated", "", *analyze(folder / named)])
        rows.append(["BIDS that unpacks to 10 GB", "", *analyze(folder / "sub-02_physio.tsv.gz")])
    print_table(["File", "MB on disk", "Peak MB", "CPU s", "Result"], rows)


if __name__ == "__main__":
    write_files(Path(sys.argv[1])) if sys.argv[1:] else main()
