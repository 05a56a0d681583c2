import csv
import math
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from breathwise import InputError
from breathwise.sensor.layout import open_delimited

PLAIN = "age,depth,state\n" + "".join(f"{30 + k},{k}.5,calm\n" for k in range(8))
ROWS = [[30 + k, k + 0.5, "calm"] for k in range(8)]


def rows_of(table):
    return list(map(table.fit, table.rows()))


@pytest.fixture(scope="module")
def table_of(tmp_path_factory):
    path = tmp_path_factory.mktemp("delimited") / "table.csv"

    def save_and_open(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_delimited(path)

    return save_and_open


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        *(PLAIN.replace(",", separator) for separator in (";", "\t", "|", "   ", " , ")),
        PLAIN.replace(",", ";").replace(".", ","),
        '"' + PLAIN.replace(",", '","').replace("\n", '"\n"').replace(".", ",")[:-1],
        PLAIN.replace("\n", ",\n") + ",,,\n,,,\n",
        PLAIN.replace("\n", "\n \n"),
        "Study of March, second day\n\nRate,100,\nSite,Oslo,\n" + PLAIN,
        "sep=,\n" + PLAIN,
        "# " + PLAIN + "# the end, at last\n",
        "```csv\n" + PLAIN + "```\n",
        "Person,Breath,Result\n" + PLAIN,
        PLAIN.replace("state\n", "state\n(years),[mm],\n"),
        PLAIN.replace("34,", "age,depth,state\n34,"),
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(table_of, text):
    table = table_of(text)
    assert table.header == ("age", "depth", "state")
    assert [[*map(table.number, cells[:2]), cells[2]] for _, cells in rows_of(table)] == ROWS


@given(
    st.sampled_from(",;\t"),
    st.lists(st.text('ab ,;"|', max_size=6).map(str.strip), min_size=4, max_size=12),
)
def test_text_cells_may_hold_separators_and_quotes(tmp_path_factory, separator, notes):
    rows = [[str(number), f"{number}.5", note] for number, note in enumerate(notes)]
    path = tmp_path_factory.getbasetemp() / "notes.csv"
    with path.open("w", newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows([["x", "y", "note"], *rows])
    assert [cells for _, cells in rows_of(open_delimited(path))] == rows


@given(st.text('01.,;\t "\n#a:-', max_size=60))
def test_any_text_is_read_or_refused_with_a_message(table_of, text):
    with suppress(InputError):
        table = table_of(text)
        assert all(len(cells) == table.n_columns for _, cells in rows_of(table))


def test_a_table_may_have_no_header_or_no_numbers(table_of):
    assert table_of("Trace 7\n1,2.5\n2,3.5\n3,4.5\n").header is None
    assert table_of("Survey\nsky,play\nsunny,no\nrain,yes\nrain,no\n").header == ("sky", "play")


@pytest.mark.parametrize("title", ["", "value\n"])
def test_one_column_with_decimal_commas_is_not_two(table_of, title):
    table = table_of(title + "1,5\n0,25\n-0,75\n-1,05\n" * 3)
    assert [table.number(*cells) for _, cells in table.rows()][:4] == [1.5, 0.25, -0.75, -1.05]


def test_missing_values_differ_from_words_and_lines_are_the_files(table_of):
    table = table_of("a;b\n\n1,5;NA\n2,5\n" + "3,5;1\n" * 5)
    assert rows_of(table)[:3] == [(3, ["1,5", "NA"]), (4, ["2,5", ""]), (5, ["3,5", "1"])]
    assert math.isnan(table.number("NA"))
    assert table.number("many") is table.number("1.500") is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n", "is empty"),
        (b"a,b\n", "no rows below its header"),
        (PLAIN.encode("utf-16"), "CSV UTF-8"),
        (PLAIN.encode() + "38,1.5,müde".encode("latin-1"), "is not UTF-8 text .at .*38,1.5,m"),
        (PLAIN.replace(".", ","), "line 2: 4 cells in a table of 3"),
        (b"1" * 2_000_000, "a line of over"),
        (PLAIN + '1,2,"calm\n' + PLAIN * 2000, "line 10: .* quote"),
    ],
    ids=["empty", "header", "utf-16", "latin-1", "commas", "endless", "quote"],
)
def test_what_is_no_table_gets_its_cause(table_of, content, message):
    with pytest.raises(InputError, match=message):
        rows_of(table_of(content))
