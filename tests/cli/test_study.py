"""docs/study.md. `benchmarks.study` runs its commands in full; here they are checked to exist as written."""

import runpy
import shlex
from dataclasses import replace

import click
import pytest

from breathwise.cli import main
from breathwise.messages.protocol import load_protocol
from breathwise.sensor import read_recordings
from breathwise.trainer.data.from_recordings import examples_from_recordings
from breathwise.trainer.recipe import Recipe, _rule_learner
from tests.support.paced import FASTER, paced
from tests.support.study import ROOT, study_commands


@pytest.mark.parametrize("line", [line for line in study_commands() if line.startswith("breathwise")])
def test_every_command_and_flag_of_the_page_exists(line):
    _, name, *arguments = shlex.split(line)
    command = main.get_command(None, name)
    if isinstance(command, click.Group):
        command = command.get_command(None, arguments[0])
    flags = {flag for parameter in command.params for flag in parameter.opts}
    assert {each for each in arguments if each.startswith("-")} <= flags


def test_music_is_heard_in_opposite_orders_by_neighbouring_participants():
    def order(participant):
        blocks = load_protocol("music").for_participant(participant).blocks
        return "".join(block.labels["liked"][0] for block in blocks if "liked" in block.labels)

    assert [order(number) for number in (1, 2, 3, 10)] == ["lddlld", "dllddl", "lddlld", "dllddl"]


def test_a_simulated_participant_follows_the_protocol_in_their_own_order(tmp_path):
    write = runpy.run_path(ROOT / "examples/study/simulate_participants.py")["write_participant"]
    write(load_protocol(str(ROOT / "examples/study/four-states.toml")), 2, tmp_path)
    (recording,) = read_recordings(tmp_path / "p02.csv")
    assert (recording.person, recording.simulated) == ("p02", True)
    felt = [span.label for span in recording.spans if span.task == "felt"]
    assert felt == ["excited", "stressed", "calm", "sad"]


def test_the_papers_generations_are_those_of_its_music_experiment_on_recordings():
    recorded = examples_from_recordings([paced(FASTER, 2, seed=0)])
    table = replace(recorded, settings=None)
    assert _rule_learner(recorded, Recipe(paper=True)).n_generations == 500
    assert _rule_learner(table, Recipe(paper=True)).n_generations == 5000
    assert _rule_learner(table, Recipe(paper=True, generations=70)).n_generations == 70
    assert _rule_learner(recorded, Recipe("hefca-ovo", generations=70)).rules.n_generations == 70
