"""Describes the installed public interface, in a form in which two releases can be compared."""

import click
import numpy as np

from breathwise.cli import main
from breathwise.features import FeatureSettings, Pipeline
from breathwise.features.baseline import Baseline
from breathwise.sensor import read_recordings
from breathwise.sensor.samples import Samples


def flags(command=main, name="breathwise"):
    """Each command's flags, with their choices."""
    found = {
        name: {
            flag: list(getattr(option.type, "choices", []))
            for option in command.params
            if isinstance(option, click.Option)
            for flag in (*option.opts, *option.secondary_opts)
        }
    }
    if isinstance(command, click.Group):
        context = click.Context(command)
        for word in command.list_commands(context):
            found |= flags(command.get_command(context, word), f"{name} {word}")
    return found


def fixed_signal_features():
    """The features of a chest whose breaths vary in length and depth, and are not symmetric."""
    time_s = np.arange(0, 151, 0.05)
    phase = 2 * np.pi * time_s / 4 + 1.2 * np.sin(2 * np.pi * time_s / 30)
    chest = (1 + 0.2 * np.sin(2 * np.pi * time_s / 20)) * np.sin(phase + 0.3 * np.sin(phase))
    stored = {"format": 1, "rate_mean_bpm": 12, "rate_sd_bpm": 1, "depth": 1.5}
    pipeline = Pipeline(FeatureSettings(), Baseline.from_stored(stored, "the test"))
    return pipeline.push(Samples(time_s, chest[:, np.newaxis]))[-1].features


def contents(path):
    (recording,) = read_recordings(path)
    samples = Samples.join(list(recording.chunks()))
    return {
        "person": recording.person,
        "started_at": str(recording.started_at),
        "simulated": recording.simulated,
        "spans": [[span.task, span.label, span.start_s, span.end_s] for span in recording.spans],
        "baselines": [[each.from_s, each.values] for each in recording.baselines],
        "sums": [len(samples), round(samples.time_s.sum(), 3), round(samples.values.sum(), 3)],
    }
