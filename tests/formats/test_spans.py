import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meltrans import MeltransError, Span
from meltrans.formats import read_spans

SAMPLES = {
    "a.rttm": ";; note\nSPEAKER call 1 1.50 1.25 <NA> <NA> agent <NA> <NA>\n",
    "a.SRT": "1\n00:00:01,500 --> 00:00:02,750\n[agent]: <i>Grüß</i>\nGott\n\n",
    "a.vtt": "WEBVTT\n\nNOTE x\n\nid\n00:01.500 --> 00:02.750 line:0\n<v agent>Grüß Gott</v>\n",
    "a.csv": "Call of Monday\nStart;End;Speaker;Text\n1,5;0:02.75;agent;Grüß Gott\n;;;\n",
}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_gives_times_speaker_and_text(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(SAMPLES[name].replace("\n", "\r\n").encode(encoding))
    rest = {"channel": 0} if name == "a.rttm" else {"text": "Grüß Gott"}
    assert read_spans(tmp_path / name) == [Span(1.5, 2.75, "agent", **rest)]


def test_subtitles_without_empty_lines(tmp_path):
    (tmp_path / "a.srt").write_text(
        "1\n00:00:01,000 --> 00:00:02,000\n1 < 2\n2\n00:00:03,000 --> 00:00:04,000\n42"
    )
    assert [span.text for span in read_spans(tmp_path / "a.srt")] == ["1 < 2", "42"]


def test_one_file_for_several_recordings(tmp_path):
    path = tmp_path / "all.rttm"
    path.write_text(SAMPLES["a.rttm"] + "SPEAKER other 2 5 1 <NA> <NA> caller <NA> <NA>\n")
    assert read_spans(path, "calls/other.mp3") == [Span(5, 6, "caller", channel=1)]
    with pytest.raises(MeltransError, match="none named 'third'"):
        read_spans(path, "third.wav")


@pytest.mark.parametrize("column", ["path", "File", "filename", "file_name"])
def test_a_table_names_its_recordings_as_a_manifest_does(tmp_path, column):
    (tmp_path / "all.csv").write_text(f"{column},start,end\ncalls\\a.wav,1,2\nb.wav,3,4\n")
    assert read_spans(tmp_path / "all.csv", "a.wav") == [Span(1, 2)]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.rttm", "SPEAKER a 1 0.5", "line 1: an RTTM line"),
        ("a.srt", "1\n00:00:05,000 --> 00:00:02,000\nx", "line 2: the end"),
        ("a.srt", "Just a transcript.", "no timings"),
        ("a.csv", "start,end\n1,soon", "row 2: 'soon' is not a time"),
        ("a.vtt", "00:01.0 --> 00:02.0\n&#" + "1" * 5000, "line 2: not a character"),
        ("a.docx", "", "ends in .rttm"),
    ],
)
def test_bad_spans_name_the_line(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(MeltransError, match=f"{name}: .*{cause}"):
        read_spans(tmp_path / name)


@settings(max_examples=200)
@given(
    name=st.sampled_from(list(SAMPLES)),
    at=st.integers(0, 80),
    cut=st.integers(0, 9),
    junk=st.binary(max_size=6),
)
def test_damaged_files_give_sound_spans_or_an_error(tmp_path_factory, name, at, cut, junk):
    data, path = SAMPLES[name].encode(), tmp_path_factory.getbasetemp() / name
    path.write_bytes(data[:at] + junk + data[at + cut :])
    try:
        assert all(0 <= span.start <= span.end for span in read_spans(path))
    except MeltransError as error:
        assert name in str(error)
