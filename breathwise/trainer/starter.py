"""Builds the starter model from the simulator: `python -m breathwise.trainer.starter`."""

from importlib.resources import files
from pathlib import Path

from breathwise.models import Model
from breathwise.sensor.simulator import Scene
from breathwise.trainer.data.from_recordings import examples_from_recordings
from breathwise.trainer.evaluation.summary import Summary
from breathwise.trainer.evaluation.text import brief_text
from breathwise.trainer.recipe import Recipe
from breathwise.trainer.simulated import simulated_recording
from breathwise.trainer.training import train_model

# Far from the small seeds that the demo and the emulator use, so that their people are new to the model.
PERSON_SEEDS = range(1000, 1024)
SCENE_S = 150
SCRIPT = [(Scene(state, SCENE_S), {"arousal": state}) for state in ("calm", "stressed")]
# Every sensor gives these, and neither waits for a baseline.
FEATURES = ("rate_mean_bpm", "rate_sd_bpm")
N_FOLDS = 5
# An example should show both voters, although on data this simple the rules need no help.
RECIPE = Recipe(drop_harmful_assistant=False)


def build_starter() -> tuple[Model, Summary]:
    recordings = [simulated_recording(seed, SCRIPT, seed=seed) for seed in PERSON_SEEDS]
    return train_model(examples_from_recordings(recordings, features=FEATURES), RECIPE, N_FOLDS, print)


if __name__ == "__main__":
    model, summary = build_starter()
    Path(str(files("breathwise.models")), "starter.bwm").write_bytes(model.content)
    print(brief_text(summary))
