import tracemalloc
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from breathwise import InputError
from breathwise.sensor.recording import read_recordings, table
from breathwise.sensor.samples import LabelSpan, Samples

BIOPAC = "session.acq\n100 msec/sample\n2 channels\nPPG, finger\nVolts\nRSP, belt\nVolts\n"
VERNIER = '"Run 1:Time(s)","Run 1:Force(N)","Run 1:Respiration Rate(bpm)"'
N_ROWS = 3000
TIME_S = np.arange(N_ROWS) / 10
VALUES = np.round(np.sin(TIME_S), 3)
START = datetime(2027, 1, 9, 23, 59, 40, tzinfo=UTC)  # the recordings run through midnight


@pytest.fixture
def save(tmp_path):
    def save(header, row=None, n_rows=N_ROWS):
        """`row` makes a line from a time and a value."""
        rows = map(row, TIME_S[:n_rows].tolist(), VALUES.tolist()) if row else []
        (path := tmp_path / "recording.csv").write_text("\n".join([header, *rows]))
        return path

    return save


def samples_of(path, **options):
    (recording,) = read_recordings(path, **options)
    return Samples.join(list(recording.chunks()))


def moment(time_s):
    return START + timedelta(seconds=time_s)


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("time_s,value", lambda t, v: f"{t + 238.5},{v}", {}),
        ("Value;Note;Time (s)", lambda t, v: f"{v};ok;{t}".replace(".", ","), {}),
        ("timestampMs,rssi,resp_phase", lambda t, v: f"{1000 * t:.0f},-60,{v}", {}),
        ("Time,Belt\nmin,V", lambda t, v: f"{t / 60},{v}", {}),
        ("t,value", lambda t, v: f"{t},{v}", {}),
        ("time,value", lambda t, v: f"{1000 * t:.0f},{v}", {}),
        ("timestamp,value", lambda t, v: f"{moment(t).timestamp() * 1000:.0f},{v}", {}),
        ("time,value", lambda t, v: f"{moment(t).isoformat()},{v}", {}),
        ("time,value", lambda t, v: f"{moment(t):%Y-%m-%d %H:%M:%S},{v}", {}),
        ("time,value", lambda t, v: f"{moment(t):%d.%m.%Y %H:%M:%S.%f},{v}", {}),
        ("Date,Time,value", lambda t, v: f"{moment(t):%m/%d/%Y,%I:%M:%S.%f %p},{v}", {}),
        ("time,value", lambda t, v: f"{moment(t):%M:%S.%f},{v}", {}),
        ("time_s,value", lambda t, v: f"{int(t * 2) / 2},{v}", {}),
        ("time_s,value", lambda t, v: f"{t},{v}", {"rate_hz": 10}),
        ("", lambda t, v: f"{v}", {"rate_hz": 10}),
        ("fs: 10", lambda t, v: f"{10 * t:.0f}\t{v}", {"rate_hz": 10}),
        ("time,value", lambda t, v: f"{10 * t:.0f},{v}", {"rate_hz": 10}),
        ("time_s,value", lambda t, v: f"{2 * t},{v}", {"rate_hz": 10, "columns": ["value"]}),
        ("", lambda t, v: f"{t},7,{v}", {"columns": ["1", "3"]}),
        ("x,a,b", lambda t, v: f"{t / 60},7,{v}", {"columns": ["X:min", "b"]}),
        ("time_s,a,b", lambda t, v: f"{t},7,{v}", {"columns": ["b"]}),
        ("PPG - PPG100C\tRESP - RSP100C", lambda t, v: f"0.5\t{v}", {"rate_hz": 10}),
        (BIOPAC + "min\tCH1\tCH2\t\n\t3000\t3000\t", lambda t, v: f"{t / 60:.8g}\t7\t{v}\t", {}),
        (BIOPAC + "milliSec,CH1,CH2,\n,3000 samples,3000 samples,", lambda t, v: f"{1000 * t:g},7,{v},", {}),
        (
            BIOPAC.replace("100", "100,0") + "CH1\tCH2\n3000\t3000",
            lambda t, v: f"7\t{v}".replace(".", ","),
            {},
        ),
        (BIOPAC + "CH1,CH2\n375,3000", lambda t, v: f",{v}", {"columns": ["CH2"]}),
        (BIOPAC + "sec,CH1,CH2\n,3000,3000", lambda t, v: f"{t},{v},7", {"columns": ["PPG finger"]}),
        ("CH1\tCH2\n3000\t3000", lambda t, v: f"7\t{v}", {"rate_hz": 10, "columns": ["CH2"]}),
        (VERNIER + ",Note", lambda t, v: f"{t},{v},12,ok", {}),
        ("time_s,I,II,Chest belt", lambda t, v: f"{t},7,7,{v}", {}),
        (VERNIER + ",Run 2:Time(s),Run 2:Force(N)", lambda t, v: f"{t},{v},,{t / 2},7", {}),
        (VERNIER + ",Run 2:Time(s),Run 2:Force(N)", lambda t, v: f"{t / 2},7,,{t},{v}", {"columns": ["5"]}),
    ],
)
def test_times_and_columns_as_people_save_them(save, monkeypatch, header, row, options):
    monkeypatch.setattr(table, "BLOCK_ROWS", 205)
    samples = samples_of(save(header, row, 300), **options)
    np.testing.assert_allclose(samples.time_s, TIME_S[:300], atol=1e-5)
    np.testing.assert_array_equal(samples.values, VALUES[:300, np.newaxis])


@pytest.mark.parametrize(
    ("header", "columns"), [("time_s,Q,I", None), ("time_s,imag,real", None), ("time_s,b,a", ["a", "b"])]
)
def test_i_comes_before_q(save, header, columns):
    samples = samples_of(save(header, lambda t, v: f"{t},5,{v}", 20), columns=columns)
    assert samples.values[3].tolist() == [VALUES[3], 5]


@pytest.mark.parametrize(
    ("header", "row", "options", "message"),
    [
        ("", lambda t, v: f"{v}", {}, "--rate HZ"),
        ("fs: 100", lambda t, v: f"1\t{v}", {}, "--rate HZ .it says 'fs: 100'"),
        ("time,value", lambda t, v: f"{10 * t:.0f},{v}", {}, "--columns time:s,value or time:ms,value"),
        ("time_s,value", lambda t, v: f"{1000 * t},{v}", {}, "0.01 samples a second.*time_s:ms"),
        ("time_s,value", lambda t, v: f"{t},{v}", {"rate_hz": 50}, "10 samples a second; drop --rate"),
        ("time_s,value", lambda t, v: f"{-t},{v}", {}, "sort the rows"),
        ("time_s,value", lambda t, v: f"{t - 9 * (t >= 280)},{v}", {}, "line 2802: the time jumps by -8.9 s"),
        ("time_s,value", lambda t, v: f"{t} s,{v}", {}, "'0.0 s' is no time"),
        ("time,value", lambda t, v: f"{moment(t):%Y-%m-%d %H:%M},{v}", {}, "too coarse.*--rate"),
        ("time,value", lambda t, v: f"{moment(t):%d/%m/%Y %H:%M},{v}", {}, "is no time.*--rate"),
        ("time_s,a,b", lambda t, v: f"{t},{v},{v}", {}, "--columns VALUE .* time_s .*, a .*, b "),
        ("min,max", lambda t, v: f"{v},{v}", {}, "no column named as time"),
        ("time_s,breath_rate", lambda t, v: f"{10 * t:.0f},{v}", {}, "1 samples a second cannot"),
        ("t,a", lambda t, v: f"{1000 * t},{v}", {"columns": ["t:s", "a"]}, "with --columns t:ms,a, or leave"),
        ("time_s,i", lambda t, v: f"{t},{v}", {}, "--columns VALUE"),
        ("time_s,value,Value", lambda t, v: f"{t},{v},{v}", {}, "could mean the same"),
        ("time_s,value", lambda t, v: f"{t},{v}", {"columns": ["3"]}, "no column '3'"),
        ("time_s,value", lambda t, v: f"{t},{v}", {"columns": ["1", "1"]}, "each once"),
        ("time_s,value", lambda t, v: f"{t},{'oops' if t == 290 else v}", {}, "line 2902: 'oops'"),
        ("millis;value", lambda t, v: f"{t * 1000:.0f};{1000 + 90 * v:,.0f}", {}, "thousands separator"),
        ("time_s,value", lambda t, v: f"{t},", {}, "no row with a whole sample"),
        ("time_s,value,person", lambda t, v: f"{t},{v},p{t * 10 % 2:.0f}", {}, "sort the rows by person"),
        ("value", lambda t, v: f"{v}", {"rate_hz": 0.1}, "samples a second"),
    ],
)
def test_what_is_ambiguous_or_wrong_names_its_remedy(save, header, row, options, message):
    with pytest.raises(InputError, match=message):
        read_recordings(save(header, row), **options)


@pytest.mark.parametrize("rate_hz", [None, 10])
def test_missing_values_leave_a_gap(save, rate_hz):
    path = save("time_s,value", lambda t, v: f"{t},{'NaN' if 5 <= t < 8 else v}", 100)
    samples = samples_of(path, rate_hz=rate_hz, columns=["value"])
    assert samples.time_s[49:51].tolist() == [4.9, 8.0]


@pytest.mark.parametrize(("header", "empty"), [("value", ""), ("value", '""'), ("value,label", ",")])
def test_an_empty_row_is_a_missing_sample_where_rows_are_counted(save, header, empty):
    def row(t, v):
        return empty if round(10 * t) % 5 == 4 else f"{t}" + ",calm" * ("label" in header)

    (recording,) = read_recordings(save(header, row, 100), rate_hz=10)
    samples = Samples.join(list(recording.chunks()))
    np.testing.assert_allclose(samples.time_s, samples.values[:, 0])
    assert len(recording.spans) == ("label" in header)
    assert "from line 6 on: an empty row" in recording.notes[-1]


def test_breathing_that_fills_few_cells_is_still_the_signal(save):
    slower = save("time_s,PPG,RSP belt", lambda t, v: f"{t},7,{'' if round(10 * t) % 4 else v}")
    np.testing.assert_array_equal(samples_of(slower).values[:, 0], VALUES[::4])
    shorter = save(VERNIER + ",Run 2:Time(s)", lambda t, v: f"{t},{v},,{t}" if t < 50 else f",,,{t}")
    np.testing.assert_array_equal(samples_of(shorter).values[:, 0], VALUES[:500])


def test_double_spacing_is_no_missing_sample(save):
    samples = samples_of(save("value", lambda t, v: f"{v}\n", 100), rate_hz=10)
    np.testing.assert_allclose(samples.time_s, TIME_S[:100])


def test_a_table_of_breathing_once_a_second_is_read_with_its_limit(save):
    (recording,) = read_recordings(save("time_s,resp", lambda t, v: f"{10 * t:.0f},{v}", 50))
    assert Samples.join(list(recording.chunks())).time_s[-2:].tolist() == [49.5, 49.75]
    assert "resolves rates up to 24" in recording.notes[0]


def test_repeated_times_are_not_spread_over_a_gap(save):
    samples = samples_of(save("time_s,value", lambda t, v: f"{int(t) + 60 * (t >= 280)},{v}"))
    np.testing.assert_allclose(samples.time_s, TIME_S + 60 * (TIME_S >= 280))


def test_each_stretch_of_a_person_is_a_recording_with_its_labels(save):
    def row(t, v):
        arousal = "Calm" if t == 0 else "calm" if t < 100 else "" if t < 120 else "stressed"
        return f"{t % 250},{v},{'ann' if t < 250 else chr(39) + '=bob'},{arousal},{'yes' * (t >= 260)},1"

    ann, bob = read_recordings(save("time_s,value,Person,label.arousal,label,simulated", row))
    assert (ann.person, bob.person, ann.simulated) == ("ann", "=bob", True)
    assert ann.spans == (LabelSpan("arousal", "calm", 0, 100), LabelSpan("arousal", "stressed", 120, 249.9))
    assert bob.spans == (LabelSpan("arousal", "stressed", 0, 49.9), LabelSpan("label", "yes", 10, 49.9))
    assert [sum(map(len, recording.chunks())) for recording in (ann, bob, bob)] == [2500, 500, 500]


def test_a_task_keeps_its_capitals_unless_the_whole_header_has_them(save):
    for name, task in (("label.Arousal", "Arousal"), ("LABEL.AROUSAL", "arousal")):
        assert read_recordings(save(f"time_s,value,{name}", lambda t, v: f"{t},{v},calm", 50))[0].tasks == [
            task
        ]


def test_a_unit_that_was_assumed_is_said_and_can_be_overruled(save):
    path = save("ticks,value", lambda t, v: f"{19e6 + 400 * t:.0f},{v}")
    (assumed,) = read_recordings(path, columns=["1", "2"])
    assert "read as ms: 25 samples a second" in assumed.notes[0]
    for options in ({"rate_hz": 10, "columns": ["1", "2"]}, {"columns": ["ticks:2.5ms", "value"]}):
        np.testing.assert_allclose(samples_of(path, **options).time_s, TIME_S, atol=1e-6)
    assert read_recordings(path, columns=["ticks:2.5ms", "value"])[0].notes == ()


def test_the_id_follows_the_samples_and_the_start_needs_a_time_zone(save):
    (plain,) = read_recordings(save("time_s,value", lambda t, v: f"{t},{v}", 50))
    (dated,) = read_recordings(save("Time;Value", lambda t, v: f"{moment(t).isoformat()};{v}", 50))
    (naive,) = read_recordings(save("time,value", lambda t, v: f"{moment(t):%F %T.%f},{-v}", 50))
    assert plain.id == dated.id != naive.id
    assert (plain.started_at, dated.started_at, naive.started_at) == (None, START, None)


def test_a_long_table_takes_no_more_memory_than_a_short_one(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "BLOCK_ROWS", 500)
    peaks = []
    for n_rows in (2000, 6000):
        (path := tmp_path / "long.csv").write_text(
            "time_s,value\n" + "".join(f"{k / 10},1\n" for k in range(n_rows))
        )
        tracemalloc.start()
        assert sum(map(len, read_recordings(path)[0].chunks())) == n_rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize(
    ("name", "flag", "options", "shape", "duration_s"),
    [
        ("belt-tabs-two-headers.txt", "--rate", {"rate_hz": 100}, (12_560, 1), 125.59),
        ("one-column-no-header.csv", "--rate", {"rate_hz": 100}, (10_000, 1), 99.99),
        ("plot-export-14-columns.csv", "--columns", {"columns": ["1", "2", "4"]}, (2000, 2), 100.07),
        ("module-log-with-text-columns.csv", None, {}, (1774, 1), 177.38),
    ],
)
def test_files_as_their_authors_saved_them(real_data, name, flag, options, shape, duration_s):
    path = real_data / "as-saved" / name
    if flag:
        with pytest.raises(InputError, match=flag):
            read_recordings(path)
    samples = samples_of(path, **options)
    assert samples.values.shape == shape
    assert samples.time_s[-1] == pytest.approx(duration_s, abs=0.01)
    assert np.abs(samples.values).max() < 100  # no counter or time was taken for the signal
