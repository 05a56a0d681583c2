import re

from hypothesis import given
from hypothesis import strategies as st

from breathwise.dashboard.terminal import reading_line
from breathwise.messages.reports import Reading
from tests.dashboard.examples import RULE, no_answer, prediction, reading


def line(**changes):
    return reading_line(Reading.model_validate(reading(**changes)))


def test_a_line_gives_the_rate_and_the_deciding_rule():
    assert line(person="Zoë").split(maxsplit=1)[1] == (
        "desk (Zoë)  breathing          19.4/min  quality 0.71  level  74  "
        f"arousal: stressed 82% by rule: {RULE}"
    )


def test_each_task_says_who_decided_or_why_nobody_did():
    predictions = {
        "liked": prediction(label="yes", decided_by="assistant", rule=None, trained_on="simulated"),
        "listened": no_answer("no rule applies"),
    }
    assert line(predictions=predictions).endswith(
        "liked (simulated model): yes 82% by the assistant  listened: unknown, no rule applies"
    )


def test_the_steady_state_comes_first_and_a_reading_that_differs_after_it():
    wavering = {"arousal": prediction(steady="calm")}
    assert line(predictions=wavering).endswith(f"arousal: calm (this reading: stressed 82% by rule: {RULE})")
    held = {"arousal": no_answer("moving") | {"steady": "calm"}}
    assert line(status="moving", predictions=held).endswith("arousal: calm (this reading: unknown, moving)")
    assert "arousal: unknown (this reading: stressed" in line(
        predictions={"arousal": prediction(steady=None)}
    )


def test_what_is_unknown_is_not_printed_as_a_number():
    text = line(
        status="no_signal",
        rate_bpm=None,
        quality=None,
        level=None,
        activity=None,
        time=None,
        predictions={"a": no_answer("no signal")},
    )
    assert text.split() == [
        "--:--:--",
        "desk",
        "no",
        "breathing",
        "seen",
        "-/min",
        "quality",
        "-",
        "level",
        "-",
    ]


def test_talking_and_sleep_are_named_in_place_of_an_unknown_state():
    for activity in ("talking", "asleep"):
        text = line(activity=activity, level=None, predictions={"arousal": no_answer(activity)})
        assert text.split()[2:] == [activity, "19.4/min", "quality", "0.71", "level", "-"]
    assert re.search("talking .* arousal: stressed", line(activity="talking"))


def test_an_escape_sequence_is_spelt_out():
    assert r"\x1b[2J\n" in line(device="\x1b[2J\n")


@given(st.text(st.characters(max_codepoint=0x2100, codec="utf-8")))
def test_no_text_from_the_network_reaches_the_terminal_as_a_control_character(text):
    predictions = {text: prediction(label=text, rule=text), "other": no_answer(text)}
    assert line(device=text, person=text, time=text, predictions=predictions).isprintable()
    assert line(status=text).isprintable()
