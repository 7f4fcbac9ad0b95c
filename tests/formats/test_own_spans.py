"""The user's own spans, from their file through the command to what it prints."""

import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from sounds import RATE, conversation, json_lines, write
from typer.testing import CliRunner

from meltrans import Span
from meltrans.cli import app


@pytest.fixture(autouse=True)
def a_call_of_8_seconds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "call.wav", np.resize(conversation(pause=0.2)[0], 8 * RATE))


def timeline(name, text, *options, audio="call.wav", format="json"):
    Path(name).write_bytes(text.encode())
    arguments = ["timeline", audio, "--segments", name, "--format", format, *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def times(result):
    return [(line["start"], line["end"]) for line in json_lines(result.stdout)]


def test_each_call_in_a_folder_gets_its_own_spans_or_an_error():
    for day in ("friday", "monday", "tuesday"):
        Path("calls", day).mkdir(parents=True)
        shutil.copy("call.wav", Path("calls", day))
    table = "path,start,end\nmonday/call.wav,0,2\ntuesday/call.wav,3,5\n"
    result = timeline("all.csv", table, audio="calls")
    assert times(result)[1:] == [(0, 2), (3, 5)] and result.exit_code == 1
    assert "friday" in result.stderr and "monday/call.wav" in result.stderr
    result = timeline("all.rttm", "SPEAKER call 1 0 2 <NA> <NA> a <NA> <NA>", audio="calls")
    assert [line["status"] for line in json_lines(result.stdout)] == ["error"] * 3


def test_one_rttm_for_a_folder_of_calls_is_read_once(monkeypatch):
    Path("calls").mkdir()
    for number in range(3):
        shutil.copy("call.wav", f"calls/{number}.wav")
    rttm = "".join(f"SPEAKER {n} 1 {n} 1 <NA> <NA> a <NA> <NA>\n" for n in range(3))
    opened, original = [], Path.open

    def watched(path, mode="r", *rest, **options):
        opened.append((path.name, mode[0]))
        return original(path, mode, *rest, **options)

    monkeypatch.setattr(Path, "open", watched)
    assert times(timeline("all.rttm", rttm, audio="calls")) == [(0, 1), (1, 2), (2, 3)]
    assert opened.count(("all.rttm", "r")) == 1


@pytest.mark.parametrize("rows", ["0,3000\n5300,7600", "0,3000", "0,48000\n84800,121600"])
def test_times_in_milliseconds_are_refused_before_any_result(rows):
    result = timeline("a.csv", f"start,end\n{rows}")
    (line,) = json_lines(result.stdout)
    assert result.exit_code == 1 and "milliseconds" in line["error"]


@pytest.mark.parametrize("end", ["20", "600", "99999", "NaT"])
def test_a_span_is_cut_where_the_audio_ends(end):
    result = timeline("a.csv", f"start,end\n1.5,{end}")
    assert times(result) == [(1.5, 8)] and json_lines(result.stdout)[0]["label"]


def test_long_spans_that_fit_the_audio_are_seconds(recognizer):
    spans = [Span(0, 120), Span(120, 240)]
    segments = recognizer.timeline(np.zeros(130 * RATE), RATE, segments=spans)
    assert [segment.end for segment in segments] == [120, 130]


def test_talk_time_counts_overlaps_once():
    result = timeline("a.csv", "start,end,speaker\n0,5,a\n1,3,a\n4,30,a\n2,4,b", "--summary")
    assert [line["talk_time"] for line in json_lines(result.stdout)] == [8, 2]


def test_a_backward_cue_is_a_warning_and_zooms_speakers_are_kept():
    cues = [("00", "02", "Agent: Hello"), ("05", "03", "Agent: Oh"), ("05", "07", "Caller: Yes")]
    text = "".join(f"\n00:00:{a}.000 --> 00:00:{b}.000\n{said}\n" for a, b, said in cues)
    result = timeline("call.vtt", f"WEBVTT\n{text}")
    scored = [
        (line["speaker"], line["text"]) for line in json_lines(result.stdout) if line["label"]
    ]
    assert scored == [("Agent", "Hello"), ("Caller", "Yes")] and result.exit_code == 0
    assert "call.vtt: line 6: the end (3 s) is before the start" in result.stderr


def test_results_can_be_joined_back_to_their_rows():
    table = "Ticket,start,end,label\n007,5,7,mine\n008,0,2,yours\n009,0,2,\n"
    lines = json_lines(timeline("a.csv", table).stdout)
    assert [(line["row"], line["columns"]) for line in lines] == [
        (3, {"Ticket": "008", "label": "yours"}),
        (4, {"Ticket": "009", "label": ""}),
        (2, {"Ticket": "007", "label": "mine"}),
    ]
    rows = list(csv.DictReader(io.StringIO(timeline("a.csv", table, format="csv").stdout)))
    assert [(row["row"], row["Ticket"], row["label"], row["span_label"]) for row in rows] == [
        (str(line["row"]), line["columns"]["Ticket"], line["label"], line["columns"]["label"])
        for line in lines
    ]


@pytest.mark.parametrize("speaker", ["À", "Ü", "MüLLER"])
def test_a_short_table_with_one_accent_is_utf_8(speaker):
    result = timeline("a.csv", f"start,end,speaker\n1,2,{speaker}\n")
    assert json_lines(result.stdout)[0]["speaker"] == speaker


@pytest.mark.parametrize("format", ["text", "json", "csv", "vtt", "textgrid", "audacity", "rttm"])
def test_joiners_are_unchanged_in_every_export(format):
    speaker, text = "می\u200cشود", "क्\u200dष 👩\u200d🔬"
    printed = timeline(
        "a.csv", f"start,end,speaker,text\n0,2,{speaker},{text}", format=format
    ).stdout
    assert speaker in printed
    assert text in printed or format in ("textgrid", "audacity", "rttm")
