from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breathwise import InputError
from breathwise.sensor import Samples, read_recordings

TIME_S = np.arange(100) / 20
IQ = np.round(2048 + 600 * np.column_stack([np.sin(2 * TIME_S), np.cos(2 * TIME_S)])).astype(int)
BOOT = [
    "ets Jun  8 2016 00:22:57",
    "",
    "rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)",
    "configsip: 0, SPIWP:0xee",
    "mode:DIO, clock div:1",
    "load:0x3fff0030,len:1184",
    "entry 0x400805f0",
    "Radar ready",
]
BY_RATE = {"rate_hz": 20}
BY_NUMBER = {"columns": ["1:ms", "2", "3"]}


def lines_of(template, from_ms=75_000):
    for time_s, (i, q) in zip(TIME_S, IQ, strict=True):
        clock = f"14:03:{7 + time_s:06.3f}"
        yield template.format(
            clock=clock, colons=clock.replace(".", ":"), ms=round(from_ms + 1000 * time_s), i=i, q=q
        )


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "serial.log"

    def save_and_read(lines, **options):
        path.write_text("\n".join(lines), newline="\r\n")
        (recording,) = read_recordings(path, **options)
        return Samples.join(list(recording.chunks())), "\n".join(recording.notes)

    return save_and_read


def assert_whole(samples):
    np.testing.assert_array_equal(samples.values, IQ)
    np.testing.assert_allclose(samples.time_s, TIME_S, atol=1e-6)


SHAPES = [
    ("{ms},{i},{q}", BY_NUMBER),
    ("{ms} {i} {q}", BY_NUMBER),
    ("{ms},{i},{q} # sitting, eyes closed", BY_NUMBER),
    ("{ms}\t{i}\t{q}\t// rest", BY_NUMBER),
    ("{clock} -> {i},{q}", {"columns": ["col1", "col2"]}),
    ("{clock} -> {i},{q}", {"columns": ["1", "2", "3"]}),
    ("{clock} -> {i}, {q}", {"columns": ["2", "3"], **BY_RATE}),
    ("{clock} -> {i} {q}", {"columns": ["col1", "col2"]}),
    ("{clock} -> {ms},{i},{q}", {"columns": ["col1:ms", "col2", "col3"]}),
    ("{clock} -> I:{i} Q:{q}", {}),
    ("{clock} > i={i}, q={q}", {}),
    ("{clock} {i},{q}", {"columns": ["col1", "col2"]}),
    ("{colons} -> I:{i},Q:{q}", BY_RATE),
    ("[2026-03-01 {clock}] {i};{q}", {"columns": ["col1", "col2"]}),
    ("2026-03-01 {clock}\t{i},{q}", {"columns": ["1", "2", "3"]}),
    ("I:{i} Q:{q}", BY_RATE),
    ("Q: {q}\tI: {i}", BY_RATE),
    ("I = {i} Q = {q}", BY_RATE),
    ("millis:{ms},raw_i:{i},raw_q:{q} # note", {}),
    ("Time (ms): {ms} | I: {i} mV | Q: {q} mV", {}),
    ("{ms} I:{i} Q:{q}", BY_NUMBER),
    (">I:{i}\n>Q:{q}", BY_RATE),
    ("{clock} -> I: {i}\n{clock} -> Q: {q}", {}),
    ('{{"millis": {ms}, "i": {i}, "q": {q}}}', {}),
    (r"b'{ms},{i},{q}\r\n'", BY_NUMBER),
    ("({i}, {q})", {"columns": ["1", "2"], **BY_RATE}),
    ("I ({ms}) radar: i={i} q={q}", {"columns": ["col1:ms", "i", "q"]}),
]


@pytest.mark.parametrize(("template", "options"), SHAPES)
def test_a_log_reads_the_same_clean_or_with_messages_and_torn_ends(read, template, options):
    lines = list(lines_of(template))
    assert_whole(read(lines, **options)[0])
    prefix = "14:03:06.500 -> " if template.startswith("{clock} ->") else ""
    messages = [prefix + text for text in BOOT]
    assert_whole(read([*messages, *lines[:50], prefix + "Sensor ok", *lines[50:]], **options)[0])
    assert_whole(
        read(["=~=~= log 2026.03.01 14:03:07 =~=~=", lines[0][-3:], *lines, lines[0][:2]], **options)[0]
    )


@pytest.mark.parametrize(
    "template", ["{clock} -> {i},{q}", "[{clock}] {i},{q}", "{clock} {i},{q}", "DATA {i},{q}", "X{i},{q}"]
)
def test_a_channel_behind_a_prefix_is_never_lost(read, template):
    with pytest.raises(InputError, match=r"--columns I,Q from: .*col1 \(such as '\d+'\), col2"):
        read(lines_of(template), **BY_RATE)


def test_numbers_that_name_whole_cells_keep_their_meaning(read):
    assert_whole(read(lines_of("{clock} -> {ms},{i},{q}"), columns=["2", "3"], **BY_RATE)[0])
    assert_whole(read(lines_of("{clock} -> {i} {q}"), columns=["1", "3", "4"])[0])


@pytest.mark.parametrize("template", ["{ms};2 {i}", "{ms};({i})", "{ms};2.{i},5"])
def test_numbers_as_a_spreadsheet_spells_them_make_no_log(read, template):
    with pytest.raises(InputError, match=r"not a plain number|no row with a whole sample"):
        read(lines_of(template), columns=["1", "2"])


def test_a_frozen_log_is_one_and_a_table_with_remarks_is_none(read):
    assert read(["I:0,Q:0"] * 20, **BY_RATE)[0].values.shape == (20, 2)
    assert read(lines_of("{i},trial 1"), **BY_RATE)[0].values.tolist() == IQ[:, :1].tolist()


@pytest.mark.parametrize(
    ("template", "columns"),
    [("{clock} -> {ms},{i},{q}", ["1:ms", "2", "3"]), ("{clock} -> {i},{q}", ["1", "2"])],
)
def test_numbers_that_may_count_the_stamp_or_not_are_refused(read, template, columns):
    with pytest.raises(InputError, match="give --columns by name: stamp"):
        read(lines_of(template), columns=columns, **BY_RATE)


def test_a_comma_that_may_be_a_decimal_mark_is_said_and_can_be_overruled(read):
    lines = ["timestamp,data", *lines_of('{clock},"{i},{q}"')]
    assert "decimal marks" in read(lines)[1]
    assert_whole(read(lines, columns=["1", "2", "3"])[0])


def test_the_boards_header_names_the_columns(read):
    assert_whole(read(["14:03:06.900 -> millis,i,q", *lines_of("{clock} -> {ms},{i},{q}")])[0])


def test_lines_of_other_quantities_are_not_counted_as_samples(read):
    template = "total_phase: {q}\tbreath_phase: {i}"
    lines = [
        text + "\nheart_rate: 61\nheart_rate: 62" * (k % 7 == 0) for k, text in enumerate(lines_of(template))
    ]
    samples, _ = read(lines, **BY_RATE)
    assert (samples.values[:, 0].tolist(), samples.time_s[-1]) == (IQ[:, 0].tolist(), TIME_S[-1])


def test_a_first_time_that_lost_digits_is_left_out(read):
    samples, notes = read(["950,2000,2000", *lines_of("{ms},{i},{q}")], **BY_NUMBER)
    assert_whole(samples)
    assert "line 1: no whole sample" in notes


@pytest.mark.parametrize("between", [[], ["8500"], ["85000,20ets Jun  8 2016", "rst:0x1,boot:0x13", "ready"]])
def test_a_reset_is_a_gap_and_is_said(read, between):
    lines = [*lines_of("{ms},{i},{q}"), *between, *lines_of("{ms},{i},{q}", from_ms=310)]
    samples, notes = read(lines, **BY_NUMBER)
    np.testing.assert_allclose(samples.time_s, [*TIME_S, *(TIME_S + TIME_S[-1] + 2)])
    assert f"line {101 + len(between)}: the clock starts again" in notes
    assert read(lines, columns=["1", "2"], **BY_RATE)[0].n_channels == 1  # the clock is still no I


def test_many_damaged_rows_are_a_fault(read):
    lines = [text + ",5" * (k % 3 == 2 < k) for k, text in enumerate(lines_of("{ms},{i},{q}"))]
    with pytest.raises(InputError, match="line 6: 4 cells"):
        read(lines, **BY_NUMBER)


@given(
    st.sampled_from(SHAPES), st.integers(0, 900), st.integers(0, 40), st.text('0.,:=> -#["aI\n', max_size=12)
)
def test_any_damage_is_read_or_refused_with_a_message(read, shape, place, n_lost, junk):
    text = "\n".join(list(lines_of(shape[0]))[:40])
    with suppress(InputError):
        samples, _ = read([text[:place] + junk + text[place + n_lost :]], **shape[1])
        assert np.isfinite(samples.values).all()
        assert (np.diff(samples.time_s) > 0).all()
