"""Real held breaths before a 60 GHz radar: how soon the rate ends.

The recordings are short and most holds begin near 20 s, so the rate window is its shortest, 20 s.
"""

import numpy as np

from benchmarks.common import data_folder, print_table
from breathwise.features import FeatureSettings, Pipeline
from breathwise.sensor import Samples, read_recordings

SETTINGS = FeatureSettings(step_s=1, rate_window_s=20)


def delay_in_breaths(samples, hold):
    """The hold's length and when the rate ended, infinite if never; None if there was no rate before it."""
    readings = Pipeline(SETTINGS).push(samples)
    before = [
        each.rate_bpm for each in readings if hold.start_s - 2 <= each.t_s <= hold.start_s and each.rate_bpm
    ]
    if not before:
        return None
    during = [each for each in readings if hold.start_s < each.t_s <= hold.end_s]
    last_rate_s = max((each.t_s for each in during if each.rate_bpm), default=hold.start_s)
    delay_s = np.inf if during[-1].rate_bpm else last_rate_s - hold.start_s
    return np.array([during[-1].t_s - hold.start_s, delay_s]) * before[-1] / 60


def main():
    holds = [
        (Samples.join(list(recording.chunks())), span)
        for recording in read_recordings(data_folder() / "people" / "radar-55-people.csv")
        for span in recording.spans
    ]
    found = [each for hold in holds if (each := delay_in_breaths(*hold)) is not None]
    lengths, delays = np.transpose(found)
    long = delays[lengths > 2]
    header = [
        "Holds",
        "With a rate before",
        "Of those, over two breaths long",
        "Ended within two",
        "Ended at all",
    ]
    print_table(header, [[len(holds), len(found), len(long), np.sum(long <= 2), np.isfinite(long).sum()]])


if __name__ == "__main__":
    main()
