from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breathwise import InputError
from breathwise.features import FEATURES
from breathwise.trainer.data.from_tables import examples_from_tables
from breathwise.trainer.data.tables import read_table

KEEL = """@relation weather
@Attribute warmth real[0.0, 40.0]
@attribute sky{clear, cloudy, rain}
@attribute serial integer [1, 9]
@attribute walk {yes, no}
@inputs warmth, sky
@output walk
@data
21.5, rain, 1, no
?, clear, 2, yes
% a remark
30, <null>, 3, yes
"""
CLEAN = (
    "rate,posture,state,person\n12.5,seated,calm,ada\n,lying,tense,bo\n19.25,?,tense,ada\n14.5,seated,,bo\n"
)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_text(text, newline="")
        return tmp_path / name

    return save


def test_keel_gives_its_inputs_codes_ranges_and_output(saved):
    table = read_table(saved(KEEL))
    np.testing.assert_array_equal(table.rows, [[21.5, 2], [np.nan, 0], [30, np.nan]])
    assert table.labels.tolist() == ["no", "yes", "yes"]
    assert table.feature_names == ("warmth", "sky")
    assert table.categories == {1: ("clear", "cloudy", "rain")}
    assert table.ranges == ((0, 40), (0, 2))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "Monday's study\n\n" + CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("state,person", "STATE,Person").replace("14.5,seated", "14.5,Seated"),
        "".join(f"{row or ''},{line}\n" for row, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved, text):
    table = read_table(saved(text), "state", "person")
    np.testing.assert_array_equal(table.rows, [[12.5, 1], [np.nan, 0], [19.25, np.nan]])
    assert table.labels.tolist() == ["calm", "tense", "tense"]
    assert table.groups.tolist() == ["ada", "bo", "ada"]
    assert table.categories == {1: ("lying", "seated")}


@pytest.mark.parametrize(
    ("text", "label", "message"),
    [
        (CLEAN, None, "needs --label; name one of: rate, posture"),
        (CLEAN, "mood", "no column 'mood'"),
        (CLEAN + "15,lying,calm,bo\nfast,lying,calm,bo\n", "state", "line 7: 'fast' in column 'rate'"),
        (CLEAN + "inf,lying,calm,bo\n", "state", "line 6: 'inf'"),
        ("a,b,c\n1,1.5 kg,x\n2,2 kg,y\n", "c", "line 2: '1.5 kg'"),
        ("a;c\n1\u202f482;x\n1\u00a0160;y\n796;y\n", "c", "line 2: .* in column 'a'"),
        ("a,c\n\u22121,x\n\u22122,y\n", "c", "line 2: .* in column 'a'"),
        ("a;c\n998;x\n1.024;y\n", "c", "line 3: '1.024' in column 'a' has a thousands separator"),
        ("a,c\na,c\n", "c", "no rows below its header"),
        ("a,c\n1,x\n2e300,y\n", "c", "line 3: '2e300'"),
        ("1,2,0\n3,4,1\n", "3", "no header"),
        ("a,a,b\n1,2,x\n3,4,y\n", "b", "two features are called 'a'"),
        (KEEL + "3, snow, 4, no\n", None, "line 13: 'snow' in column 'sky' is no declared value"),
        (KEEL + "3, rain\n", None, "line 13: 2 values for 4"),
        (KEEL.replace("real[", "text["), None, "line 2: write an attribute"),
        (KEEL.partition("@data")[0], None, "no @data"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(saved, text, label, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        read_table(saved(text), label)


def test_keel_refuses_bytes_that_it_cannot_decode(tmp_path):
    (path := tmp_path / "weather.dat").write_bytes(KEEL.replace("rain", "pluvi\u00f4se").encode("latin-1"))
    with pytest.raises(InputError, match="not UTF-8"):
        read_table(path)


@given(original=st.sampled_from([KEEL, CLEAN]), start=st.integers(0, 220), length=st.integers(0, 30),
       junk=st.text("@{}[],;?\n'\" 1.e-ab", max_size=6))  # fmt: skip
def test_a_damaged_table_is_read_or_refused(tmp_path_factory, original, start, length, junk):
    path = tmp_path_factory.mktemp("damaged") / "table"
    path.write_text(original[:start] + junk + original[start + length :])
    with suppress(InputError):
        table = read_table(path, None if original is KEEL else "state")
        assert table.rows.shape == (len(table.labels), len(table.feature_names))
        assert not np.isinf(table.rows).any()


def test_of_an_analysis_only_the_features_are_inputs_and_simulation_is_remembered(saved):
    header = ",".join(["t_s", *FEATURES, "label.arousal", "prediction.arousal", "simulated"])
    ones = ",".join("1" * len(FEATURES))
    table = read_table(saved(f"{header}\n5,{ones},calm,calm,1\n10,{ones},'=1+1,calm,1\n"), "label.arousal")
    assert table.feature_names == tuple(FEATURES)
    assert table.labels.tolist() == ["calm", "=1+1"]
    assert table.simulated


def test_tables_share_their_codes_and_a_repeated_one_counts_once(saved):
    first = saved("x,sky,y\n1,rain,a\n2,sun,b\n", "first.csv")
    second = saved("sky,x,y\nfog,3,a\nrain,4,b\n", "second.csv")
    examples = examples_from_tables([first, second, first], label="y")
    assert examples.features[1].values == ("rain", "sun", "fog")
    assert examples.rows.tolist() == [[1, 0], [2, 1], [3, 2], [4, 0]]
    assert "first.csv, which counts once" in examples.notes[0]


def test_a_value_keeps_its_code_in_a_table_that_spells_it_otherwise(saved):
    first = saved("x,sky,y\n1,rain,a\n2,sun,b\n", "first.csv")
    second = saved("x,sky,y\n3,SUN,a\n4,Rain,b\n", "second.csv")
    both = examples_from_tables([first, second], label="y")
    assert both.features[1].values == ("rain", "sun")
    assert examples_from_tables([second], label="y", coded_like=both.features).rows[:, 1].tolist() == [1, 0]


def test_a_person_spelt_in_several_ways_is_held_out_as_one(saved):
    path = saved("x,who,y\n1,Zo\u00eb,a\n2,Zoe\u0308,b\n3,zo\u00eb.,a\n4,Bo,b\n")
    groups = examples_from_tables([path], label="y", group="who").groupings["groups"]
    assert groups.tolist() == ["Zo\u00eb"] * 3 + ["Bo"]


@pytest.mark.parametrize(("mark", "simulated"), [("1", True), ("WAHR", True), ("0.0", False), ("", False)])
def test_the_mark_of_simulation_as_spreadsheets_save_it(saved, mark, simulated):
    assert read_table(saved(f"x,y,simulated\n1,a,{mark}\n2,b,{mark}\n"), "y").simulated is simulated


@pytest.mark.parametrize(
    ("name", "shape", "n_nominal"), [("autos", (159, 25), 10), ("german", (1000, 20), 13)]
)
def test_real_keel_files(real_data, name, shape, n_nominal):
    table = read_table(real_data / "keel" / f"{name}.dat")
    assert (table.rows.shape, len(table.nominal_features)) == (shape, n_nominal)
