import pytest

from breathwise.readings.steady import SteadyState


@pytest.mark.parametrize(
    ("labels", "states"),
    [
        ("aaaa", "..aa"),
        ("aaabbabbb", "..aaaaabb"),  # a lapse sets a change back, and does not undo it
        ("aaabababab", "..aaaaaaaa"),
        ("aaabcbcbcb", "..aaaaaaaa"),
        ("AAABBBBBB", "..aaaaaab"),
        ("a..aa", "....a"),
        ("aaa..a...", "..aaaaaa."),
        ("aaammmmmmmmm", "..aaaaaaaaa."),
        ("aaabb...b", "..aaaaa.."),
    ],
)
def test_the_state_that_labels_give(labels, states):
    """`.` is unknown, `m` is unknown with someone there, and a capital is a label of half weight."""
    steady, followed = SteadyState(n_needed=3), ""
    for each in labels:
        if each in ".m":
            steady.follow_unknown(is_passing=each == "m")
        else:
            steady.follow(each.lower(), 0.5 if each.isupper() else 1)
        followed += steady.state or "."
    assert followed == states
