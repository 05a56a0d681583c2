"""Giving, mending and undoing labels: every answer is held against what the sessions hold."""

import pytest

from tests.support.rig import BOOT_UNIX_S, Rig, at, empty_room, unix_s
from tests.support.signals import starter_with, wave

PROTOCOL = {
    "name": "own",
    "blocks": [
        {"prompt": label, "duration_s": 70, "labels": {"arousal": label}}
        for label in ("calm", "stressed") * 3
    ],
}


def stored(rig):
    return [
        (session.person, span.label, round(span.start_s), round(span.end_s))
        for session in rig.sessions()
        for span in session.spans
    ]


def test_a_past_label_tells_how_much_signal_there_really_was(tmp_path):
    rig = Rig(tmp_path, person="ada")
    rig.play(25)
    result = rig.do("label", label="calm", last_s=300)
    assert (
        result["summary"]
        == "Labelled 25 s of ada's signal as calm (arousal). Breathing was measured in none of it."
    )
    assert (result["task"], result["label"], result["from_s"], result["to_s"]) == ("arousal", "calm", 0, 24.9)
    assert unix_s(result["to_time"]) - BOOT_UNIX_S == pytest.approx(25, abs=0.2)
    assert stored(rig) == [("ada", "calm", 0, 25)]


def test_a_running_label_has_no_end_until_it_is_stopped_and_gaps_do_not_count(tmp_path):
    rig = Rig(tmp_path)
    rig.play(10)
    started = rig.do("label", label="{calm}")
    assert (started["from_s"], started["to_s"], started["to_time"]) == (9.9, None, None)
    assert rig.health["labels_since"] == {"arousal": started["from_time"]}
    rig.play(20)
    rig.wait(30)
    rig.play(20)
    ended = rig.do("label", label=None)
    assert (ended["label"], ended["from_s"], round(ended["labelled_s"])) == ("{calm}", 9.9, 40)
    assert rig.health["labels"] == {}


def test_a_past_label_reaches_across_sessions_but_never_into_another_persons(tmp_path):
    rig = Rig(tmp_path)
    for person in ("Ada", "bob", "ADA"):
        rig.do("person", person=person)
        rig.play(20)
    assert round(rig.do("label", label="calm", last_s=40, ago_s=9.9)["labelled_s"]) == 20
    assert "nothing of eve" in rig.command("label", label="calm", last_s=40, person="eve")["error"]
    assert stored(rig) == [("Ada", "calm", 10, 20), ("Ada", "calm", 40, 50)]


def test_undo_names_the_last_action_spares_other_people_and_can_be_redone(tmp_path):
    rig = Rig(tmp_path, person="ada")
    rig.do("guide", protocol=PROTOCOL)
    rig.play(130)
    assert "That stopped own" in rig.do("person", person="bob")["summary"]
    adas = stored(rig)
    assert rig.health["undo"] is None
    assert "nothing of bob's" in rig.command("undo")["error"]
    rig.do("label", label="calm")
    rig.play(20)
    rig.do("label", label=None)
    rig.play(10)
    assert rig.health["undo"] == "the end of the label calm (arousal)"
    assert "being recorded again" in rig.do("undo")["summary"]
    assert (stored(rig), rig.health["labels"]) == ([*adas, ("bob", "calm", 130, 160)], {"arousal": "calm"})
    assert rig.do("undo")["summary"] == "Undid the start of the label calm (arousal)."
    assert (stored(rig), rig.health["labels"]) == (adas, {})
    assert "nothing of bob's" in rig.command("undo")["error"]
    rig.do("redo")
    rig.do("redo")
    assert (stored(rig), rig.health["redo"]) == ([*adas, ("bob", "calm", 130, 150)], None)
    rig.do("person", person="ada")
    assert "guided recording own" in rig.do("undo")["summary"]
    assert stored(rig) == [("bob", "calm", 130, 150)]


def test_a_forgotten_label_ends_when_its_person_has_left_and_no_undo_revives_it(tmp_path):
    rig = Rig(tmp_path, person="ada")
    rig.do("label", label="calm")
    rig.play(100)
    rig.play(200, empty_room)
    rig.play(60)
    ((_, _, _, end_s),) = stored(rig)
    assert 95 <= end_s <= 125
    assert rig.health["labels"] == {}
    assert "Nobody was seen" in rig.health["notices"][0]["text"]
    rig.do("undo")
    rig.do("redo")
    assert (stored(rig), rig.health["labels"]) == ([("ada", "calm", 0, end_s)], {})


def test_labels_are_listed_changed_and_removed_by_clock_time_after_a_restart(tmp_path):
    rig = Rig(tmp_path)
    for person in ("ada", "bob"):
        rig.do("person", person=person)
        rig.play(60)
    rig.finish()
    rig = Rig(tmp_path, BOOT_UNIX_S + 1000)
    span = {"from_time": at(30), "to_time": at(90)}
    assert "holds ada and bob" in rig.command("relabel", label="calm", **span)["error"]
    assert "no signal" in rig.command("relabel", label="calm", from_time=at(200), to_time=at(300))["error"]
    assert "no label" in rig.command("relabel", label=None, **span)["error"]
    assert round(rig.do("relabel", label="calm", person="ADA", **span)["labelled_s"]) == 30
    rig.do("relabel", label="stressed", from_time=at(50), to_time=at(55))
    assert round(rig.do("relabel", label=None, from_time=at(0), to_time=at(40))["labelled_s"]) == 10
    listed = rig.do("labels", from_time=at(0), to_time=at(2000))
    assert stored(rig) == [("ada", "calm", 40, 50), ("ada", "stressed", 50, 55), ("ada", "calm", 55, 60)]
    assert stored(rig) == [
        (
            each["person"],
            each["label"],
            *(round(unix_s(each[key]) - BOOT_UNIX_S) for key in ("from_time", "to_time")),
        )
        for each in listed["labels"]
    ]
    assert [each["person"] for each in listed["logged"]] == ["ada", "bob"]
    assert "removal" in rig.do("undo", person="ada")["summary"]
    assert stored(rig)[0] == ("ada", "calm", 30, 50)


def test_that_was_wrong_labels_the_episode_with_the_other_class(tmp_path):
    (tmp_path / "any.bwm").write_bytes(starter_with(familiarity=None))
    rig = Rig(tmp_path, person="ada", models=[str(tmp_path / "any.bwm")])
    assert "no state" in rig.command("wrong")["error"]
    rig.play(300)
    shown = rig.heard("event")[-1]
    assert "already" in rig.command("wrong", label=shown["label"])["error"]
    result = rig.do("wrong")
    (span,) = rig.sessions()[0].spans
    assert {span.label, shown["label"]} == {"calm", "stressed"}
    assert span.is_correction
    assert (span.start_s, span.end_s) == (result["from_s"], result["to_s"]) == (shown["seq"] * 5 - 60, 299.9)


def test_a_block_is_labelled_once_recorded_and_a_stop_says_what_was_kept(tmp_path):
    rig = Rig(tmp_path)
    rig.do("guide", protocol=PROTOCOL)
    assert "Nothing was labelled" in rig.do("guide", protocol=None)["summary"]
    rig.play(40)
    rig.do("guide", protocol=PROTOCOL)
    rig.play(106)
    assert stored(rig) == [(None, "calm", 41, 111)]
    assert "is no rest" in rig.command("baseline")["error"]
    summary = rig.do("guide", protocol=None)["summary"]
    assert "Kept 1 min 10 s of calm, 35 s of stressed. " in summary
    assert stored(rig) == [(None, "calm", 41, 111), (None, "stressed", 111, 146)]
    assert "labelled stressed" in rig.command("baseline")["error"]


@pytest.mark.parametrize(
    ("signal", "verdict"), [(wave, "Kept 3 min 30 s of calm"), (empty_room, ", 0 s of stressed")]
)
def test_a_finished_protocol_counts_only_the_breathing_that_was_measured(tmp_path, signal, verdict):
    rig = Rig(tmp_path)
    rig.do("guide", protocol=PROTOCOL)
    rig.play(40)
    rig.play(420, signal)
    last = rig.heard("guide")[-1]
    assert (last["phase"], last["kept_s"]) == ("finished", {"arousal": {"calm": 210, "stressed": 210}})
    assert verdict in last["summary"]
    assert Rig(tmp_path).health["notices"] == []


@pytest.mark.parametrize(("is_killed", "labels"), [(True, ["calm"]), (False, ["calm", "stressed"])])
def test_a_restart_says_that_it_ended_a_protocol(tmp_path, is_killed, labels):
    rig = Rig(tmp_path)
    rig.do("guide", protocol=PROTOCOL)
    rig.play(130)
    if not is_killed:
        rig.finish()
    rig = Rig(tmp_path, BOOT_UNIX_S + 1000)
    rig.wait(1)
    (report,) = rig.heard("guide")
    assert (report["phase"], report["error"]) == ("stopped", "the device was restarted")
    assert list(report["kept_s"]["arousal"]) == labels == [label for _, label, _, _ in stored(rig)]
    assert report["summary"] in rig.health["notices"][0]["text"]


def test_a_restart_says_that_it_ended_a_label(tmp_path):
    Rig(tmp_path).do("label", label="calm")
    assert "ended the label calm" in Rig(tmp_path).health["notices"][0]["text"]
