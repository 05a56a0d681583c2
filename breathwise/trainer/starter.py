"""Builds the starter model from the simulator: `python -m breathwise.trainer.starter`."""

from importlib.resources import files
from itertools import cycle
from pathlib import Path

from breathwise.models import Model
from breathwise.sensor.simulator import ChestDisplacement, CwRadar, FrontEnd, Person, Scene
from breathwise.status import Activity
from breathwise.trainer.data.examples import Examples
from breathwise.trainer.data.from_recordings import examples_from_recordings
from breathwise.trainer.evaluation.summary import Summary
from breathwise.trainer.evaluation.text import brief_text
from breathwise.trainer.recipe import Recipe
from breathwise.trainer.simulated import simulated_recording
from breathwise.trainer.training import train_model

# Far from the small seeds that the demo and the emulator use, so that their people are new to the model.
PERSON_SEEDS = range(1000, 1060)
# The first scene gives the baseline, as a new user's first two minutes do.
SCRIPT = [
    (Scene("calm", 240), {}),
    (Scene("calm", 300), {"arousal": "calm"}),
    (Scene("stressed", 300), {"arousal": "stressed"}),
    # Effort and relaxation move the level, but neither is stress.
    (Scene("slow", 150), {"arousal": "calm"}),
    (Scene("working", 420), {"arousal": "calm"}),
    # Nor is uneven breathing that is no faster. Where it is far from usual, readings say unknown.
    (Scene("sad", 240), {"arousal": "calm"}),
]
# A filtering module hides stress so well that its examples would teach that any faster breathing is stress.
FRONT_ENDS: list[FrontEnd] = [ChestDisplacement(sample_rate_hz=10), CwRadar(sample_rate_hz=20)]
# People and sensors differ too much for absolute values, and moving the radar changes the depth.
FEATURES = ("unevenness_rel", "rate_mean_rel")
N_FOLDS = 5
# An example should show both voters, although on two features the rules need little help.
# The starter is meant for strangers, so no breathing is unfamiliar to it.
# Seeds score alike. With this one the rules read plainly.
RECIPE = Recipe(seed=2, drop_harmful_assistant=False, familiarity=False)


def starter_examples() -> Examples:
    recordings = [
        simulated_recording(seed, SCRIPT, seed=seed, front_end=front_end, draw=Person.lifelike)
        for seed, front_end in zip(PERSON_SEEDS, cycle(FRONT_ENDS))
    ]
    return examples_from_recordings(recordings, features=FEATURES, activities=[Activity.QUIET])


def build_starter() -> tuple[Model, Summary]:
    return train_model(starter_examples(), RECIPE, N_FOLDS, print)


if __name__ == "__main__":
    model, summary = build_starter()
    Path(str(files("breathwise.models")), "starter.bwm").write_bytes(model.content)
    print(brief_text(summary))
