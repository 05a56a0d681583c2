"""Every change says what it did, is done once however often it is sent, and can be undone after a restart."""

import json
import shutil

import pytest

from breathwise.models import load_model
from breathwise.storage.people import People
from breathwise.storage.retraining import offer_model
from tests.support.rig import BOOT_UNIX_S, Rig, at, empty_room, unix_s
from tests.support.signals import starter_with, wave

RECORDING = {
    "name": "own",
    "blocks": [
        {"prompt": "Settle.", "duration_s": 70, "baseline": True},
        {"prompt": "Rest.", "duration_s": 10, "labels": {"arousal": "calm"}},
    ],
}
LATER_UNIX_S = BOOT_UNIX_S + 10_000
COMMANDS = {
    "start": ("label", {"label": "stressed"}),
    "start for another": ("label", {"label": "stressed", "person": "Eve"}),
    "past": ("label", {"label": "stressed", "last_s": 30}),
    "relabel": ("relabel", {"label": "stressed", "from_time": at(10), "to_time": at(50)}),
    "remove": ("relabel", {"label": None, "from_time": at(10), "to_time": at(50)}),
    "person": ("person", {"person": "Eve"}),
    "baseline": ("baseline", {"last_s": 70}),
    "recording": ("guide", {"protocol": RECORDING}),
    "revert": ("revert", {"person": "Ada"}),
}


def faster(start_s, end_s):
    samples = wave(1.2 * start_s, 1.2 * end_s, rate_hz=10 / 1.2)
    return type(samples)(samples.time_s / 1.2, samples.values)


def rig_in(folder, boot_unix_s=BOOT_UNIX_S):
    return Rig(folder, boot_unix_s, models=["starter"])


def stored(rig):
    """The labels, the chosen person, Ada's baseline and her model."""
    spans = [
        (each.person, span.label, round(span.start_s), round(span.end_s))
        for each in rig.sessions()
        for span in each.spans
    ]
    baseline = People(rig.folder).meet("Ada").baseline
    return spans, rig.health["person"], baseline, rig.loop.store.models_for("Ada")["arousal"].id


@pytest.fixture(scope="module")
def adas_folder(tmp_path_factory):
    """Ada is chosen, and has a label, a marked baseline and a retrained model."""
    rig = rig_in(tmp_path_factory.mktemp("data"))
    rig.do("person", person="Ada")
    offer_model(rig.folder, "Ada", "arousal", starter_with(person="Ada"), replaces=load_model("starter").id)
    rig.play(80, faster)
    rig.do("label", label="calm", last_s=60)
    rig.do("baseline", last_s=80)
    rig.finish()
    return rig.folder.root


@pytest.fixture
def rig(adas_folder, tmp_path):
    return rig_in(shutil.copytree(adas_folder, tmp_path / "data"), BOOT_UNIX_S + 1000)


@pytest.mark.parametrize(("name", "fields"), COMMANDS.values(), ids=COMMANDS)
def test_a_change_sent_twice_is_undone_by_one_undo_after_a_restart(rig, name, fields):
    rig.play(75)
    before, n_changes = stored(rig), max(change["id"] for change in rig.health["changes"])
    payload = json.dumps({"id": "one press", **fields}).encode()
    ack = rig.send(name, payload)
    assert ack["ok"], ack["error"]
    assert rig.send(name, payload) == ack
    rig.play(85 if name == "guide" else 5)
    rig.finish()

    rig = rig_in(rig.folder.root, LATER_UNIX_S)
    after, change = stored(rig), rig.health["changes"][-1]
    assert after != before
    assert change["id"] == n_changes + 1
    assert unix_s(change["time"]) == pytest.approx(BOOT_UNIX_S + 1075, abs=1)
    assert change["text"] in rig.do("undo", change=change["id"])["summary"]
    assert stored(rig) == before
    assert "undone already" in rig.command("undo", change=change["id"])["error"]
    assert stored(rig_in(rig.folder.root, LATER_UNIX_S)) == before
    rig.do("redo", change=change["id"])
    assert stored(rig) == after


def test_a_double_press_with_two_ids_is_one_change(rig):
    rig.play(40)
    before = stored(rig)
    first = rig.do("label", label="stressed", last_s=30)
    rig.play(1)
    assert rig.do("label", label="stressed", last_s=30) == first
    rig.do("undo")
    assert stored(rig) == before
    assert rig.do("label", label="stressed", last_s=30) != first


def test_an_id_that_is_used_again_for_something_else_is_refused(rig):
    assert rig.send("person", b'{"id": "1", "person": "Eve"}')["ok"]
    assert "handled already" in rig.send("person", b'{"id": "1", "person": "Ada"}')["error"]


def test_a_change_belongs_to_the_person_whose_data_it_changed(rig):
    rig.do("person", person="Bob")
    rig.do("relabel", label=None, from_time=at(0), to_time=at(80))
    assert rig.health["undo"] is None
    assert "nothing of Bob's" in rig.command("undo")["error"]
    assert "removal" in rig.do("undo", person="ada")["summary"]


def test_an_old_baseline_never_wipes_out_a_newer_one(rig):
    (first,) = (change for change in rig.health["changes"] if "baseline" in change["text"])
    rig.play(75)
    rig.do("baseline", last_s=70)
    marked = stored(rig)
    assert "first undo" in rig.command("undo", change=first["id"])["error"]
    assert stored(rig) == marked


def test_a_retrained_model_is_taken_back_only_by_name(rig):
    (installation,) = (change for change in rig.health["changes"] if "retrained" in change["text"])
    assert [rig.do("undo")["change"]["id"] != installation["id"] for _ in range(2)] == [True, True]
    assert "nothing of Ada's" in rig.command("undo")["error"]
    rig.do("undo", change=installation["id"])
    assert stored(rig)[3] == load_model("starter").id


def test_a_recording_that_is_given_up_leaves_the_baseline_and_a_finished_one_says_so(rig):
    rig.play(35)
    before = stored(rig)[2]
    assert "replaces the baseline" in rig.do("guide", protocol=RECORDING)["summary"]
    rig.play(75)
    assert rig.loop.measurer.pipeline.baseline != before
    assert "baseline" not in rig.do("guide", protocol=None)["summary"]
    assert stored(rig)[2] == rig.loop.measurer.pipeline.baseline == before
    rig.do("guide", protocol=RECORDING)
    rig.play(85)
    assert "in place of the one before" in rig.heard("guide")[-1]["summary"]
    assert stored(rig)[2] != before


def signal_by_person(rig):
    seconds = {}
    for session in rig.sessions():
        own = [t_s for chunk in session.chunks() for t_s in chunk.time_s if t_s > session.own_from_s]
        seconds[session.person] = seconds.get(session.person, 0) + len(own) / 10
    return {person: round(total_s) for person, total_s in seconds.items()}


def measured_by_person(rig):
    span = {"since": at(-3600), "until": at(3600), "by": "hour"}
    asked = {"Eve": {"person": "Eve"}, None: {"unnamed": True}}
    return {
        name: rig.do("history", **span, **who)["summary"]["total"]["measured_s"]
        for name, who in asked.items()
    }


def test_a_typed_name_takes_only_its_span_and_undo_gives_it_back(tmp_path):
    rig = Rig(tmp_path)
    rig.play(180)
    unnamed = measured_by_person(rig)
    result = rig.do("label", label="calm", last_s=60, person="Eve")
    assert "is now Eve's" in result["summary"] and "The person is now Eve" in result["summary"]
    assert signal_by_person(rig) == {None: 120, "Eve": 60}
    assert measured_by_person(rig)["Eve"] == pytest.approx(60, abs=5)
    rig.finish()
    rig = Rig(tmp_path, LATER_UNIX_S)
    rig.do("undo")
    assert (signal_by_person(rig), rig.health["person"]) == ({None: 180}, None)
    assert measured_by_person(rig) == unnamed
    assert not any(session.spans for session in rig.sessions())
    rig.do("redo")
    assert (signal_by_person(rig), rig.health["person"]) == ({None: 120, "Eve": 60}, "Eve")


def test_an_empty_room_is_not_called_breathing(tmp_path):
    rig = Rig(tmp_path, person="Eve")
    rig.play(120, empty_room)
    result = rig.do("label", label="calm", last_s=100)
    assert "Eve's breathing" not in result["summary"] and "measured in none of it" in result["summary"]
    rig.play(100)
    rig.do("label", label="stressed", last_s=50)
    listed = rig.do("labels", from_time=at(0), to_time=at(300))["labels"]
    assert [(round(each["labelled_s"]), round(each["measured_s"])) for each in listed] == [(100, 0), (50, 50)]


def test_a_label_is_one_in_any_letter_case(rig):
    rig.play(75)
    assert rig.do("label", label="STRESSED", task="Arousal", last_s=20)["label"] == "stressed"
    assert "labelled stressed" in rig.command("baseline")["error"]
    for ago_s, label in ((50, "Reading"), (30, "reading")):
        rig.do("label", label=label, last_s=10, ago_s=ago_s)
    listed = rig.do("labels", from_time=at(1000), to_time=at(1100))["labels"]
    assert [each["label"] for each in listed] == ["Reading", "Reading", "stressed"]


def test_a_correction_by_clock_time_is_stored_as_one(rig):
    rig.do("relabel", label="stressed", from_time=at(0), to_time=at(10), is_correction=True)
    assert [span.is_correction for span in rig.sessions()[0].spans] == [True, False]


def test_a_clock_time_that_two_sessions_hold_is_refused(adas_folder, tmp_path):
    rig = rig_in(shutil.copytree(adas_folder, tmp_path / "data"), BOOT_UNIX_S + 20)
    rig.play(30)
    before = stored(rig)
    assert "set back" in rig.command("relabel", label="stressed", from_time=at(25), to_time=at(45))["error"]
    assert stored(rig) == before
