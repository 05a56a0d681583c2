"""Lifelike simulated people beside real ones, through the same measurement."""

import functools
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from benchmarks.states import scored_spans
from breathwise.sensor.simulator import ChestDisplacement, FilteringModule, Person, Scene, simulate
from tests.support.readings import load, measure

N_PEOPLE = 12
SHOWN = ("rate_mean_bpm", "rate_sd_bpm", "regularity", "depth_cv", "unevenness", "unevenness_rel")
SCENES = [Scene("calm", 420), Scene("stressed", 240), Scene("talking", 180)]
SPANS_S = {"Rest": (180, 420), "Stress": (480, 660), "Talking": (720, 840)}


def windows(readings, from_s, to_s):
    rows = [[each.features[name] for name in SHOWN] for each in readings if from_s <= each.t_s <= to_s]
    return np.array(rows, float)


def real():
    readings_of = functools.cache(lambda file: measure([load(Path(file))]))
    for row in scored_spans():
        kind = {"calm": "Rest", "stressed": "Stress", "": "Talking"}[row["expect"]]
        sensor = "module" if "mr60bha2" in row["file"] else "clean sensor"
        yield f"{kind}, {sensor}", windows(readings_of(row["file"]), int(row["from_s"]), int(row["to_s"]))


def simulated():
    for sensor, front_end in (("clean sensor", ChestDisplacement(10)), ("module", FilteringModule())):
        for seed in range(N_PEOPLE):
            readings = measure(simulate(Person.lifelike(seed), SCENES, front_end=front_end, seed=seed))
            for kind, span_s in SPANS_S.items():
                yield f"{kind}, {sensor}", windows(readings, *span_s)


def main():
    spans = defaultdict(list)
    for origin, source in (("real", real), ("simulated", simulated)):
        for kind, rows in source():
            spans[kind, origin].append(rows)
    table = []
    for (kind, origin), parts in sorted(spans.items()):
        rows = np.concatenate(parts)
        spreads = [
            f"{median:.3g} ({low:.2g} to {high:.2g})"
            for low, median, high in np.nanpercentile(rows, [10, 50, 90], axis=0).T.round(2)
        ]
        table.append([kind, f"{len(parts)} {origin}", f"{np.isfinite(rows[:, 0]).mean():.0%}", *spreads])
    print_table(["", "Spans", "Measured", *(f"`{name}`" for name in SHOWN)], table)


if __name__ == "__main__":
    main()
