"""The starter model on real people, beside the last release's and the constant guess."""

import csv
import itertools
import json
import subprocess
import sys
from collections import defaultdict
from statistics import fmean

from benchmarks.common import data_folder, print_table
from benchmarks.released import released_environment
from tests.support.readings import SETTINGS


def scored_spans():
    """The manifest's rows, with whole paths; the hospital patients have no state."""
    folder = data_folder() / "people"
    with (folder / "manifest.csv").open() as manifest:
        rows = [row for row in csv.DictReader(manifest) if row["group"] != "marked"]
    return [row | {"file": str((folder / row["file"]).resolve())} for row in rows]


def breathwise(*arguments, env=None):
    command = [sys.executable, "-P", "-m", "breathwise", *map(str, arguments)]
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout


def analysed(files, model, env=None):
    readings = defaultdict(list)
    for reading in map(
        json.loads, breathwise("analyze", "--json", "--model", model, *files, env=env).splitlines()
    ):
        readings[reading["file"]].append(reading)
    return readings


def state(reading):
    """Before there was `steady`, the label was what people saw."""
    (prediction,) = reading["predictions"].values()
    return prediction.get("steady", prediction["label"])


def inside(readings, row):
    return [each for each in readings[row["file"]] if int(row["from_s"]) <= each["t_s"] <= int(row["to_s"])]


def figures(readings, rows, state_of):
    spans = defaultdict(list)
    for row in rows:
        spans[row["group"]].append((row["expect"], inside(readings, row)))

    def share(group, holds):
        return fmean(fmean(holds(each, expect) for each in span) for expect, span in spans[group])

    judged = [span for group in ("stress", "rest-belt", "rest-radar") for _, span in spans[group]]
    n_changes = sum(
        a != b for span in judged for a, b in itertools.pairwise(filter(None, map(state_of, span)))
    )
    under_stress = [each for expect, span in spans["stress"] if expect == "stressed" for each in span]
    accuracy = share("stress", lambda reading, expected: state_of(reading) == expected)
    measured = fmean(each["features"]["rate_mean_bpm"] is not None for each in under_stress)
    return {
        "Rest against stress, balanced accuracy": f"{accuracy:.2f}",
        **{
            f"{title}, called {label}": f"{share(group, lambda r, _, label=label: state_of(r) == label):.0%}"
            for group, title in (("rest-belt", "Rest on a belt"), ("rest-radar", "Rest before a radar"))
            for label in ("calm", "stressed")
        },
        "Changes of state an hour": f"{n_changes * 3600 / SETTINGS.step_s / sum(map(len, judged)):.0f}",
        "Stress with features": f"{measured:.0%}",
        "Talking with a rate": f"{share('talking', lambda r, _: r['rate_bpm'] is not None):.0%}",
    }


def main():
    rows = scored_spans()
    files = sorted({row["file"] for row in rows})
    now, before = analysed(files, "starter"), analysed(files, "starter", released_environment())
    columns = [figures(now, rows, state), figures(before, rows, state), figures(now, rows, lambda _: "calm")]
    print_table(
        ["", "Starter", "Starter of 0.1.0", 'Always "calm"'],
        [[name, *(column[name] for column in columns)] for name in columns[0]],
    )


if __name__ == "__main__":
    main()
