"""Simulated participants of a protocol, to try a study's analysis before anyone is recorded.

    python simulate_participants.py PROTOCOL FOLDER

Writes p01.csv to p10.csv. Their scores show that the steps work, and say nothing about people.
"""

import csv
import sys
from pathlib import Path

import numpy as np

from breathwise.messages.protocol import load_protocol
from breathwise.sensor.simulator import ChestDisplacement, Person, Scene, simulate

N_PARTICIPANTS = 10
# What a block's label does to a simulated person. Without one of these, they are calm.
STATE_BY_LABEL = {
    "liked": "excited",
    "disliked": "stressed",
    "excited": "excited",
    "stressed": "stressed",
    "sad": "sad",
}


def state_in(block):
    states = [STATE_BY_LABEL[label] for label in block.labels.values() if label in STATE_BY_LABEL]
    return states[0] if states else "calm"


def labels_of(block):
    """A simulated person answers a rating with the state that they are in."""
    return block.labels | ({block.rating.task: state_in(block)} if block.rating else {})


def write_participant(protocol, number, folder):
    person, blocks = f"p{number:02}", protocol.for_participant(number).blocks
    labels = [labels_of(block) for block in blocks]
    tasks = sorted({task for each in labels for task in each})
    starts_s = np.cumsum([block.duration_s for block in blocks[:-1]])
    scenes = [Scene(state_in(block), block.duration_s) for block in blocks]
    with (folder / f"{person}.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["time_s", "value", "person", "simulated", *(f"label.{task}" for task in tasks)])
        for samples in simulate(Person.random(number), scenes, front_end=ChestDisplacement(), seed=number):
            for time_s, (value,) in zip(samples.time_s, samples.values, strict=True):
                in_force = labels[np.searchsorted(starts_s, time_s, side="right")]
                writer.writerow([f"{time_s:.3f}", f"{value:.5f}", person, 1, *map(in_force.get, tasks)])


if __name__ == "__main__":
    protocol, folder = load_protocol(sys.argv[1]), Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, N_PARTICIPANTS + 1):
        write_participant(protocol, number, folder)
