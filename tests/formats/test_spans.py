"""Each kind of span file, as people save it."""

import math

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from praatio import textgrid

from meltrans import MeltransError, Span
from meltrans.formats import read_spans

ELAN = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT FORMAT="3.0"><HEADER TIME_UNITS="milliseconds">{media}</HEADER>
<TIME_ORDER><TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="1500"/>
<TIME_SLOT TIME_SLOT_ID="ts2" TIME_VALUE="2750"/></TIME_ORDER>
<TIER TIER_ID="said" PARTICIPANT="agent"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts2">
<ANNOTATION_VALUE>Grüß Gott</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="words" PARENT_REF="said"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a2" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts2">
<ANNOTATION_VALUE>Grüß</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
</ANNOTATION_DOCUMENT>"""

TIER = (
    'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n9\n<exists>\n1\n'
    '"IntervalTier"\n"agent"\n'
)

SAMPLES = {
    "a.rttm": ";; note\nSPEAKER call 1 1.50 1.25 <NA> <NA> agent <NA> <NA>\n",
    "a.SRT": "1\n00:00:01,500 --> 00:00:02,750\n[agent]: <i>Grüß</i>\nGott\n\n",
    "a.vtt": "WEBVTT\n\nNOTE x\n\nid\n00:01.500 --> 00:02.750 line:0\n<v agent>Grüß Gott</v>\n",
    "a.csv": "Call of Monday\nStart;End;Speaker;Text\n1,5;0:02.75;agent;Grüß Gott\n;;;\n",
    "a.tsv": "start\tend\tspeaker\ttext\n1.5\t2.75\tagent\tGrüß Gott\n",
    "a.TextGrid": TIER + '0\n2.75\n2\n0\n1.5\n""\n1.5\n2.75\n"Grüß Gott"',
    "a.eaf": ELAN.format(media=""),
    "a.json": '{"segments": [{"start": 1.5, "end": 2.75, "text": " Grüß Gott", "speaker": "agent",'
    '\n"words": [{"word": "Grüß"}]}], "word_segments": [], "language": "de"}',
}


@pytest.fixture
def read(tmp_path):
    def read(name, text, recording=None):
        (tmp_path / name).write_bytes(text.encode())
        return read_spans(tmp_path / name, recording)

    return read


def vtt(*texts):
    cues = [f"{n + 1}\n00:0{n}.000 --> 00:0{n + 1}.000\n{text}\n" for n, text in enumerate(texts)]
    return "\n".join(["WEBVTT\n", *cues])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_gives_times_speaker_and_text(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(SAMPLES[name].replace("\n", "\r\n").encode(encoding))
    rest = {"channel": 0} if name == "a.rttm" else {"text": "Grüß Gott"}
    spans = read_spans(tmp_path / name)
    assert spans == [Span(1.5, 2.75, "agent", **rest)] and not spans[0].warnings


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
def test_each_interval_tier_of_a_textgrid_is_a_speaker(tmp_path, form):
    grid = textgrid.Textgrid(0, 9)
    grid.addTier(textgrid.IntervalTier("Ann", [(1, 2, 'Say "no"'), (4, 9, "so")], 0, 9))
    grid.addTier(textgrid.PointTier("tones", [(1.5, "H*")], 0, 9))
    grid.addTier(textgrid.IntervalTier("Bo", [(1.5, 3, "yes")], 0, 9))
    grid.save(str(tmp_path / "a.TextGrid"), form, includeBlankSpaces=True)
    expected = [Span(1, 2, "Ann", 'Say "no"'), Span(4, 9, "Ann", "so"), Span(1.5, 3, "Bo", "yes")]
    assert read_spans(tmp_path / "a.TextGrid") == expected


def test_an_elan_file_names_its_media_and_where_in_it_time_starts(read):
    link = '<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/me/call%202.{}" TIME_ORIGIN="1000"/>'
    text = ELAN.format(media=link.format("mp4") + link.format("wav"))
    assert read("notes.eaf", text, "call 2.wav") == [Span(2.5, 3.75, "agent", "Grüß Gott")]
    with pytest.raises(MeltransError, match=r"other\.wav.*call 2"):
        read("notes.eaf", text, "other.wav")


@pytest.mark.parametrize("name", ["call 2", "call 2 3", "2024 01 15", "my first call"])
@pytest.mark.parametrize(
    "tail", ["Speaker 1 <NA> <NA>", "Speaker 1 0.9 <NA>", "Speaker 1 NA NA note"]
)
def test_spaces_in_an_rttm_shift_no_field(read, name, tail):
    line = f"SPEAKER {name} 2 1.50 1.25 <NA> <NA> {tail}\n"
    assert read("all.rttm", line, f"{name}.wav") == [Span(1.5, 2.75, "Speaker 1", channel=1)]


@pytest.mark.parametrize("missing", ["NaT", ""])
def test_times_as_pandas_prints_them(read, missing):
    times = {"start": [0, 1.5, 86_401], "end": [1.5, None, 86_402]}
    table = pd.DataFrame({name: pd.to_timedelta(own, "s") for name, own in times.items()})
    spans = read("a.csv", table.to_csv(na_rep=missing) + "3,0 days,1 day\n")
    assert spans == [Span(0, 1.5), Span(1.5, math.inf), Span(86_401, 86_402), Span(0, 86_400)]


@pytest.mark.parametrize("end", ["1,002.75", "1.002,75", "1\xa0002,75", "1'002.75"])
def test_times_with_a_mark_between_thousands(read, end):
    (span,) = read("a.csv", f"start;end\n1,002;{end}\n")
    assert (span.start, span.end) == (1.002, 1002.75)


@pytest.mark.parametrize(("name", "text"), [("a.rttm", ""), ("a.csv", "start,end\n")])
def test_a_file_without_spans_is_reported(read, name, text, capsys):
    assert read(name, text) == [] and f"{name}: holds no spans" in capsys.readouterr().err


def test_a_tables_own_columns_stay_with_their_rows(read):
    first, second = read("a.csv", "ID,start,end,Note,Note\n007,5,6,'=a,\n\n008,1,2,b,c\n")
    assert (first.row, first.columns) == (2, {"ID": "007", "Note": "=a", "Note 5": ""})
    assert (second.row, second.columns) == (4, {"ID": "008", "Note": "b", "Note 5": "c"})


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("last", ["No", '"No, never"'])
def test_a_quote_that_is_never_closed_swallows_no_rows(read, separator, last):
    rows = ['"start"|"end"|"text"', '0|1|"Two\nlines, ""quoted"""', '1|2|"Hi', f"3|4|{last}\n"]
    rows = [row.replace("|", separator) for row in rows]
    with pytest.raises(MeltransError, match=r"a\.csv: row 3 opens a quote"):
        read("a.csv", "\n".join(rows))
    assert read("a.csv", "\n".join(rows[:2]))[0].text == 'Two\nlines, "quoted"'


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["a.rttm", "a.SRT", "a.vtt", "a.tsv"])
def test_files_joined_with_their_byte_order_marks(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(2 * (SAMPLES[name] + "\n").encode(encoding))
    first, second = read_spans(tmp_path / name)
    assert (first.start, second.start, first.warnings) == (1.5, 1.5, ())


def test_subtitles_without_empty_lines(read):
    text = "1\n00:00:01,000 --> 00:00:02,000\n1 < 2\n2\n00:00:03,000 --> 00:00:04,000\n42"
    assert [span.text for span in read("a.srt", text)] == ["1 < 2", "42"]


@pytest.mark.parametrize(
    ("texts", "speakers"),
    [
        (["Agent: Hello.", "Caller: Listen: no."], ["Agent", "Caller"]),
        (["Jo de Wit (she/her): Hi", "iPhone: Hi"], ["Jo de Wit (she/her)", "iPhone"]),
        (
            ["Ann: a", "Ann: b", "so it goes: on", "Ann: c", "Bo: d"],
            ["Ann", "Ann", None, "Ann", "Bo"],
        ),
        (["Note: this is all."], [None]),
        (["Warning: it is hot.", "Come at 10:30.", "Remember: no."], [None] * 3),
        (["Here is the thing: no.", "And one more: yes."], [None] * 2),
    ],
)
def test_a_name_and_a_colon_is_a_speaker_only_where_that_is_the_rule(read, texts, speakers):
    spans = read("a.vtt", vtt(*texts))
    assert [span.speaker for span in spans] == speakers
    assert [": ".join(filter(None, [span.speaker, span.text])) for span in spans] == texts


@pytest.mark.parametrize("blank", [" ", ""])
def test_rolling_captions_give_each_line_once(read, blank):
    cues = [
        ("00.160", "02.300", f"{blank}\nhello<00:00:00.480><c> there</c>"),
        ("02.300", "02.310", f"hello there\n{blank}"),
        ("02.310", "04.000", "hello there\nno"),
        ("04.000", "04.010", f"no\n{blank}"),
        ("04.010", "05.000", "no\nno"),
        ("05.000", "05.010", f"{blank}\n{blank}"),
        ("07.000", "08.000", f"{blank}\nno"),
    ]
    text = "".join(f"\n00:00:{a} --> 00:00:{b} align:start position:0%\n{t}\n" for a, b, t in cues)
    spans = read("a.vtt", f"WEBVTT\nKind: captions\nLanguage: en\n{text}")
    said = [(0.16, "hello there"), (2.31, "no"), (4.01, "no"), (7, "no")]
    assert [(span.start, span.text) for span in spans] == said and not spans[0].warnings


def test_a_line_that_is_really_said_twice_stays(read):
    assert [span.text for span in read("a.vtt", vtt("No.", "No.\nNever."))] == ["No.", "No. Never."]


@pytest.mark.parametrize("text", ["From 10:30 -> 11:00 --> late", "1:23.4, and then 1:25.6"])
def test_times_in_a_cues_text_are_text(read, text):
    (span,) = read("a.vtt", vtt(text))
    assert span.text == text and not span.warnings


@pytest.mark.parametrize(
    ("timing", "line"),
    [
        ("00:02.000 --> 00:01.000", 8),
        ("00:01.000 -> 00:02.000", 8),
        ("00:01.000 \u2192 00:02.000", 8),
        ("O0:01.000 --> 00:02.000", 8),
        ("-00:01.000 --> 00:02.000", 8),
        ("--> 00:02.000", 8),
        ("00:01 to 00:02", 7),
    ],
)
def test_a_broken_cue_is_reported_and_the_others_are_kept(read, timing, line):
    first, last = read("a.vtt", vtt("a", "b", "c").replace("00:01.000 --> 00:02.000", timing))
    assert (first, last) == (Span(0, 1, text="a"), Span(2, 3, text="c"))
    assert [f"a.vtt: line {line}: " in warning for warning in first.warnings] == [True]


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("a.csv", "start,end\n1,2\n4,3\n", "row 3"),
        ("a.csv", "path,start,end\na.wav,1,2\n,3,4\n", "row 3"),
        ("a.rttm", "SPEAKER a 1 1 1 <NA> <NA> x\nSPEAKER a 1 3 -1 <NA> <NA> x", "line 2"),
        ("a.json", '[{"start": 1, "end": 2}, {"text": "unaligned"}]', "segment 2"),
        ("a.TextGrid", TIER + '0\n9\n3\n0\n1\n""\n1\n2\n"a"\n2\n9\n"cut of', "tier agent"),
    ],
)
def test_a_broken_row_is_reported_and_the_others_are_kept(read, name, text, place):
    (span,) = read(name, text)
    assert (span.start, span.end) == (1, 2) and f"{name}: {place}: " in span.warnings[0]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.rttm", "SPEAKER a 1 0.5", "line 1: an RTTM line"),
        ("a.rttm", "SPEAKER call 2 1 0.5 1.5 - - agent", "line 1: <NA> must follow"),
        ("a.srt", "1\n00:00:05,000 --> 00:00:02,000\nx", "line 2: the end"),
        ("a.srt", "Just a transcript.", "no timings"),
        ("a.csv", "start,end\n1,soon", "row 2: 'soon' is not a time"),
        ("a.vtt", "00:01.0 --> 00:02.0\n&#" + "1" * 5000, "line 1: .*not a character"),
        ("a.TextGrid", "start,end", "not a whole TextGrid"),
        ("a.eaf", "<html/>", "not an ELAN file"),
        ("a.json", '{"text": "hello"}', "no list of segments"),
        ("a.docx", "", "ends in .rttm"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_spans_name_the_line(read, name, text, cause):
    with pytest.raises(MeltransError, match=f"{name}: .*{cause}"):
        read(name, text)


@settings(max_examples=400)
@given(
    name=st.sampled_from(list(SAMPLES)),
    share=st.floats(0, 1),
    cut=st.integers(0, 9) | st.just(999),
    junk=st.binary(max_size=6),
)
def test_damaged_files_give_sound_spans_or_an_error(tmp_path_factory, name, share, cut, junk):
    data, path = SAMPLES[name].encode(), tmp_path_factory.getbasetemp() / name
    at = int(share * len(data))
    path.write_bytes(data[:at] + junk + data[at + cut :])
    try:
        assert all(0 <= span.start <= span.end for span in read_spans(path))
    except MeltransError as error:
        assert name in str(error)
