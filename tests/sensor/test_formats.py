import gzip
import json
import re
import sys
from contextlib import suppress

import edfio
import numpy as np
import pytest
import soundfile
import wfdb
from hypothesis import given
from hypothesis import strategies as st

from breathwise import InputError
from breathwise.features import FeatureSettings, replay
from breathwise.sensor import LabelSpan, Samples, delimited, read_recordings
from breathwise.sensor.recording import recording_files
from breathwise.sensor.recording.formats import edf, physionet, wav
from breathwise.sensor.recording.labels import Annotation, label_spans
from tests.support.formats import RATE_HZ, WRITERS, breathing, edf_signal, write_bids, write_edf, write_wfdb

VALUES = breathing()


pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")  # wfdb, of pandas


def read(path, **options):
    (recording,) = read_recordings(path, **options)
    return recording, Samples.join(list(recording.chunks()))


def write_wav(folder, values):
    soundfile.write(path := folder / "radar.wav", np.column_stack([values, -values]).astype("i2"), RATE_HZ)
    return path


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(edf, "SLAB_BYTES", 5000)
    monkeypatch.setattr(physionet, "BLOCK_VALUES", 5000)
    monkeypatch.setattr(wav, "BLOCK_VALUES", 5000)


@pytest.mark.parametrize("kind", ["edf", "wfdb", "bids"])
def test_every_format_gives_the_samples_and_labels_of_the_table(tmp_path, kind):
    (table, expected), (recording, samples) = (
        read(WRITERS[each](tmp_path, VALUES)) for each in ("csv", kind)
    )
    assert samples.as_bytes() == expected.as_bytes()
    assert (recording.id, recording.spans, recording.notes) == (table.id, table.spans, ())
    assert len(table.spans) == 3


@pytest.mark.parametrize(
    ("names", "note"),
    [
        (("Resp rate", "Response", "RESP,"), ""),
        (("Flow", "ABDO RES", "EMG chest", "THOR RES"), "reading the channel 'THOR RES'.*2 ABDO RES, 1 Flow"),
        (("Resp oro-nasal", "Resp chest"), "'Resp chest'"),
        (("I", "II", "Airflow"), ""),
    ],
)
def test_the_breathing_channel_is_found_by_its_name(tmp_path, names, note):
    recording, samples = read(write_edf(tmp_path, VALUES, names=names))
    np.testing.assert_array_equal(samples.values[:, 0], VALUES)
    assert re.fullmatch(f".*{note}.*" if note else "", "".join(recording.notes))


def test_channels_are_listed_and_can_be_chosen(tmp_path):
    path = write_edf(tmp_path, VALUES, names=("ECG", "Aux 1"))
    with pytest.raises(InputError, match=r"--columns .* from: 1 ECG, 2 Aux 1"):
        read(path)
    for name in ("2", "aux 1"):
        np.testing.assert_array_equal(read(path, columns=[name])[1].values[:, 0], VALUES)
    assert "--rate is not used" in read(path, columns=["2"], rate_hz=100)[0].notes[0]
    assert read(write_edf(tmp_path, VALUES, names=("Q", "Radar I")))[1].values[9].tolist() == [VALUES[9], 0]


@pytest.mark.parametrize("rate_bpm", [6, 13, 24])
def test_breathing_stored_once_a_second_gives_its_rate_and_says_its_limit(tmp_path, rate_bpm):
    values = 1000 * np.sin(2 * np.pi * rate_bpm / 60 * np.arange(60))
    edfio.Edf([edf_signal(values, "Resp", rate_hz=1)]).write(tmp_path / "slow.edf")
    recording, _ = read(tmp_path / "slow.edf")
    assert list(replay(recording, FeatureSettings()))[-1].rate_bpm == pytest.approx(rate_bpm, abs=0.5)
    assert "resolves rates up to 24 a minute" in recording.notes[0]


def test_slow_noise_seldom_gives_a_rate_and_a_missing_sample_is_a_gap(tmp_path):
    noise = np.random.default_rng(0).normal(0, 100, 400)
    noise[10] = np.nan
    np.savetxt(tmp_path / "slow.csv", noise)
    recording, samples = read(tmp_path / "slow.csv", rate_hz=1)
    assert samples.time_s[39:41].tolist() == [9.75, 11]
    assert np.mean([each.rate_bpm is not None for each in replay(recording, FeatureSettings())]) < 0.1


def test_a_channel_too_slow_for_breathing_is_refused(tmp_path):
    edfio.Edf([edf_signal(VALUES, "Resp", rate_hz=0.5)]).write(tmp_path / "slow.edf")
    with pytest.raises(InputError, match=r"0\.5 samples a second"):
        read(tmp_path / "slow.edf")


def test_an_interrupted_edf_keeps_its_gap_and_its_annotations(tmp_path):
    path = write_edf(tmp_path, VALUES, [(170, 30, "late")])
    content = path.read_bytes().replace(b"EDF+C", b"EDF+D")
    path.write_bytes(
        re.sub(rb"\+(1[3-9]\d|2\d\d)(?=[\x14\x15])", lambda on: b"+%d" % (int(on[1]) + 500), content)
    )
    recording, samples = read(path)
    assert samples.time_s[130 * RATE_HZ - 1 :][:2].tolist() == [129.96, 630]
    assert recording.spans == (LabelSpan("label", "late", 670, 700),)


def test_bdf_and_the_patients_code(tmp_path):
    signal = edfio.BdfSignal(VALUES, RATE_HZ, label="Resp")
    patient = edfio.Patient(code="P07", name="Private")
    edfio.Bdf([signal], patient=patient, annotations=()).write(tmp_path / "night.bdf")
    recording, samples = read(tmp_path / "night.bdf")
    assert recording.person == "P07"
    np.testing.assert_allclose(samples.values[:, 0], VALUES, atol=0.01)


def test_wfdb_packed_samples_by_the_signal_files_name_with_beats_and_two_annotators(tmp_path):
    write_wfdb(tmp_path, VALUES, fmt="212")
    folder = str(tmp_path)
    wfdb.wrann("ward", "qrs", np.arange(10, 500, 20), ["N"] * 25, write_dir=folder)
    wfdb.wrann("ward", "mood", np.array([5000]), ["+"], aux_note=["(glad"], fs=500, write_dir=folder)
    recording, samples = read(tmp_path / "ward.dat")
    np.testing.assert_array_equal(samples.values[:, 0], VALUES)
    assert recording.tasks == ["atr", "mood"]
    assert recording.spans[-1] == LabelSpan("mood", "glad", 10, 239.96)


@pytest.mark.parametrize(
    ("annotator", "symbols", "texts"),
    [
        ("qrs", '"NNN', ["gqrs -r ward", "", "", ""]),
        ("qrs", '"NNN', ["made by a detector", "", "", ""]),
        ("cmd", '""""', ["xform -i ward -n ward2", "", "", ""]),
        ("atr", '"+""', ["scored twice", "(calm", "lead off", "calm)"]),
    ],
)
def test_an_annotators_comments_are_no_labels_and_rename_no_task(tmp_path, annotator, symbols, texts):
    header = write_wfdb(tmp_path, VALUES, [(4, 8, "calm")])
    wfdb.wrann("ward", annotator, np.arange(4) * 100, list(symbols), aux_note=texts, write_dir=str(tmp_path))
    recording, _ = read(header)
    assert recording.spans == (LabelSpan("label", "calm", 4, 12),)
    assert "are not read as labels" in recording.notes[0]


@pytest.mark.parametrize(
    ("ending", "note"),
    [
        ("", ""),
        (" 0", ""),
        (" 6000 2019-07-21 08:15:00", ""),
        (" 6000 24:00:00 00/00/0000", ""),
        (" 6000 8:15:00.5 21.07.19", ""),
        (" 1000", "all 240 s are read, not only 40 s"),
    ],
)
def test_a_wfdb_headers_date_and_length_lose_no_sample(tmp_path, ending, note):
    header = write_wfdb(tmp_path, VALUES, fmt="212")
    header.write_text(header.read_text().replace(" 6000", ending, 1))
    recording, samples = read(header)
    np.testing.assert_array_equal(samples.values[:, 0], VALUES)
    assert [note in each for each in recording.notes] == ([True] if note else [])


def test_a_missing_signal_file_is_named(tmp_path):
    header = write_wfdb(tmp_path, VALUES)
    (tmp_path / "ward.dat").unlink()
    with pytest.raises(InputError, match=f"{tmp_path}/ward.dat is missing"):
        read(header)


def test_wfdb_segments_with_a_gap(tmp_path):
    write_wfdb(tmp_path, VALUES)
    (tmp_path / "layout.hea").write_text("layout 1 25 0\n~ 0 1/V 16 0 0 0 0 RESP\n")
    (tmp_path / "stay.hea").write_text("stay/4 1 25 12500\nlayout 0\nward 6000\n~ 500\nward 6000\n")
    _, samples = read(tmp_path / "stay.hea")
    np.testing.assert_array_equal(samples.values[:, 0], np.tile(VALUES, 2))
    assert samples.time_s[6000] == 260


def test_a_bids_data_set_with_an_inherited_sidecar_and_ratings(tmp_path):
    (tmp_path / "dataset_description.json").write_text("{}")
    (tmp_path / "participants.tsv").write_text("participant_id\nsub-01\n")
    (folder := tmp_path / "sub-01" / "func").mkdir(parents=True)
    path = write_bids(folder, VALUES)
    (folder / "sub-01_task-rest_physio.json").rename(tmp_path / "task-rest_physio.json")
    (tmp_path / "task-other_physio.json").write_text(json.dumps({"SamplingFrequency": 99}))
    (folder / "sub-01_task-rest_events.tsv").write_text("onset\tduration\tArousal\n0\t90\t7\n90\t90\tn/a\n")
    assert recording_files(tmp_path) == recording_files(folder.parent) == recording_files(folder) == [path]
    recording, samples = read(path)
    assert (recording.person, recording.spans) == ("sub-01", (LabelSpan("Arousal", "7", 12, 102),))
    assert samples.time_s[1] == 1 / RATE_HZ


@pytest.mark.parametrize(
    ("columns", "missing", "line_end"),
    [(1, "", "\n"), (1, '""', "\n"), (2, "\t", "\n"), (2, "", "\n"), (2, "0", "\n"), (2, "0\tn/a", "\r\r\n")],
)
def test_empty_cells_and_rows_of_a_physio_file_keep_their_time(tmp_path, columns, missing, line_end):
    path = write_bids(tmp_path, VALUES)
    sidecar = {"SamplingFrequency": RATE_HZ, "Columns": ["cardiac", "respiratory"][-columns:]}
    (tmp_path / "sub-01_task-rest_physio.json").write_text(json.dumps(sidecar))
    rows = ["0\t" * (columns - 1) + str(number) if number % 5 else missing for number in range(500)]
    path.write_bytes(gzip.compress(line_end.join(rows).encode()))
    _, samples = read(path)
    assert len(samples) == 400
    np.testing.assert_allclose(samples.time_s * RATE_HZ, samples.values[:, 0])


@pytest.mark.parametrize(
    ("text", "first_s"), [("\n" * 600 + "1\n2\n", [24, 24.04]), ('1\n""\n' * 9, [0, 0.08])]
)
def test_many_empty_rows_are_not_taken_for_double_spacing(tmp_path, text, first_s):
    (tmp_path / "physio.json").write_text(json.dumps({"SamplingFrequency": RATE_HZ, "Columns": ["resp"]}))
    (tmp_path / "sub-01_physio.tsv").write_text(text)
    assert read(tmp_path / "sub-01_physio.tsv")[1].time_s[:2].tolist() == first_s


def test_bids_instants_and_physio_events_label_nothing_and_are_said(tmp_path):
    path = write_bids(tmp_path, VALUES, [(20, 0, "beep"), (90, 0, "flash")])
    (tmp_path / "sub-01_task-rest_physioevents.tsv.gz").write_bytes(gzip.compress(b"5\tcough\n"))
    recording, _ = read(path)
    assert recording.spans == ()
    assert re.search("physioevents.tsv.gz is not read.*duration 0 are instants", " ".join(recording.notes))
    assert recording_files(tmp_path) == [path]


@pytest.mark.parametrize(
    ("sidecar", "message"),
    [
        (None, "needs its sidecar sub-01_task-rest_physio.json"),
        ('{"SamplingFrequency": 25, "Col', "is no JSON"),
        ('{"Columns": ["respiratory"]}', "SamplingFrequency: Field required"),
        ('{"SamplingFrequency": 25, "Columns": ["respiratory"]}', "2 cells in a row.* sidecar lists 1"),
    ],
)
def test_a_wrong_sidecar_is_named(tmp_path, sidecar, message):
    path, file = write_bids(tmp_path, VALUES), tmp_path / "sub-01_task-rest_physio.json"
    file.write_text(sidecar) if sidecar else file.unlink()
    with pytest.raises(InputError, match=message):
        read(path)


def test_a_sound_cards_rate_is_averaged_down_and_hum_does_not_fold_onto_breathing(tmp_path):
    time_s = np.arange(3 * 44_100) / 44_100
    slow = 0.3 * np.column_stack([np.sin(time_s), np.cos(time_s)])
    hum = 0.5 * np.sin(2 * np.pi * 300.2 * time_s)[:, np.newaxis]
    soundfile.write(tmp_path / "radar.wav", slow + hum, 44_100, "PCM_24")
    _, samples = read(tmp_path / "radar.wav")
    np.testing.assert_allclose(samples.time_s, np.arange(300) / 100)
    np.testing.assert_allclose(samples.values, slow[220::441], atol=1e-3)
    assert read(tmp_path / "radar.wav", columns=["right"])[1].n_channels == 1


@pytest.mark.parametrize(
    ("write", "place", "stated", "note"),
    [
        (write_edf, 236, b"-1      ", "its header states no length"),
        (write_edf, 236, b"7       ", "all 240 s are read, not only 7 s"),
        (write_edf, 236, b"28800   ", "after 240 s of the 28800 s"),
        (write_wav, 40, bytes(4), "its header states no length"),
        (write_wav, 40, (2**31).to_bytes(4, "little"), "its header states no length"),
        (write_wav, 40, (700).to_bytes(4, "little"), "all 240 s are read, not only 7 s"),
    ],
)
def test_a_file_that_was_never_closed_is_read_whole_and_said(tmp_path, write, place, stated, note):
    whole, _ = read(path := write(tmp_path, VALUES))
    content = path.read_bytes()
    path.write_bytes(content[:place] + stated + content[place + len(stated) :] + b"\1")
    recording, _ = read(path)
    assert (recording.id, recording.spans, whole.notes) == (whole.id, whole.spans, ())
    assert note in recording.notes[0]


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
def test_what_follows_a_wavs_samples_is_no_sound(tmp_path, container):
    soundfile.write(path := tmp_path / "radar.wav", VALUES / 2000, RATE_HZ, "PCM_24", format=container)
    path.write_bytes(path.read_bytes() + b"id3 " + (900).to_bytes(4, "little") + bytes(900))
    recording, samples = read(path)
    assert (len(samples), recording.notes) == (len(VALUES), ())


@pytest.mark.parametrize("write", [write_edf, write_wfdb, write_wav])
def test_a_cut_file_gives_what_it_holds_and_says_so(tmp_path, write):
    _, whole = read(path := write(tmp_path, VALUES))
    cut = path.with_suffix(".dat") if write is write_wfdb else path
    content = cut.read_bytes()
    cut.write_bytes(content[: len(content) * 3 // 5 + 1])
    recording, samples = read(path)
    assert 130 < samples.time_s[-1] < 150
    assert samples.as_bytes() == whole[: len(samples)].as_bytes()
    assert f"{cut.name} ends early" in recording.notes[0]
    for n_bytes in (0, {write_edf: 300, write_wfdb: 1, write_wav: 44}[write]):
        cut.write_bytes(content[:n_bytes])
        with pytest.raises(InputError, match=f"{cut.name} (is empty|holds no samples)"):
            read(path)


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from([write_edf, write_wfdb, write_wav]), st.integers(0, 1023), st.sampled_from(b"0 9-.x\xff")
)
def test_a_damaged_header_is_read_or_refused_with_a_message(tmp_path_factory, write, place, byte):
    path = write(tmp_path_factory.getbasetemp(), VALUES[:250], *[[(0, 5, "calm")]] * (write is not write_wav))
    content = bytearray(path.read_bytes())
    content[place % (44 if write is write_wav else len(content))] = byte
    path.write_bytes(content)
    with suppress(InputError):
        assert (np.diff(read(path)[1].time_s) > 0).all()


def test_a_gzipped_table_is_read_up_to_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_UNPACKED_MB", 1)
    (path := tmp_path / "belt.csv.gz").write_bytes(gzip.compress(b"time_s,value\n0,1\n0.1,2\n0.2,3\n"))
    assert len(read(path)[1]) == 3
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="is truncated"):
        read(path)
    path.write_bytes(gzip.compress(b"0,1\n" * 300_000))
    with pytest.raises(InputError, match="limit of 1 MB"):
        read(path)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("sheet.xlsx", "is a spreadsheet; save it as CSV"),
        ("study.mat", "is a MATLAB file"),
        ("belt.acq", "is a BIOPAC AcqKnowledge file"),
        ("night.edf.gz", "unpack it"),
        ("noise.bin", "is not UTF-8 text"),
    ],
)
def test_other_files_are_named_by_their_suffix(tmp_path, name, message):
    (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(999))
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


def test_a_missing_library_names_the_extra(tmp_path, monkeypatch):
    path = write_edf(tmp_path, VALUES)
    monkeypatch.setitem(sys.modules, "edfio", None)
    monkeypatch.delitem(sys.modules, edf.__name__)
    with pytest.raises(InputError, match=r"night.edf needs .*breathwise\[files\]"):
        read(path)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([(0, 30, "N2"), (30, 29.96, "n2"), (60, 30, "N2")], [("N2", 0, 90)]),
        ([(0, 90, "rest"), (20, 10, "cough")], [("rest", 0, 20), ("cough", 20, 30), ("rest", 30, 90)]),
        ([(5, None, "rest"), (50, None, "task"), (80, None, "")], [("rest", 5, 50), ("task", 50, 80)]),
        ([(0, None, "Recording starts"), (10, 20, "rest"), (15, 0, "beep")], [("rest", 10, 30)]),
        ([(5, 0, "beep"), (50, 0, "flash")], []),
        ([(-9, 5, "early"), (-2, 12, "rest"), (95, 50, "task")], [("rest", 0, 10), ("task", 95, 100)]),
    ],
)
def test_events_become_spans(events, expected):
    spans = label_spans([Annotation(*event) for event in events], 100)
    assert [(span.label, span.start_s, span.end_s) for span in spans] == expected
