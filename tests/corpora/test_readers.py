from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sounds import DATA, needs_data

from meltrans import MeltransError
from meltrans.corpora import read_corpus
from meltrans.tables import csv_line, read_table

CLEAN = "path,label,speaker\na/one.wav,wütend,03\na/two.wav,NA,3\nthree.wav,1,3\n"


def described(corpus, folder):
    return [(c.path.relative_to(folder).as_posix(), c.label, c.speaker) for c in corpus.clips]


def tree(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def manifest(folder, text, encoding="utf-8"):
    (folder / "m.csv").write_bytes(text.encode(encoding))
    return read_corpus(folder / "m.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        CLEAN.replace(",", " , ").replace("/", "\\"),
        CLEAN.replace("\n", ",,\n\n,,,,\n"),
        "My corpus, spring;;\n\n" + CLEAN.replace("path,label", "Path,EMOTION").replace(",", ";"),
    ],
)
def test_a_manifest_as_spreadsheets_save_it(tmp_path, text, encoding):
    assert described(manifest(tmp_path, text, encoding), tmp_path) == [
        ("a/one.wav", "wütend", "03"),
        ("a/two.wav", "NA", "3"),
        ("three.wav", "1", "3"),
    ]


def test_labels_that_differ_in_case_are_one_class(tmp_path):
    corpus = manifest(tmp_path, "path,label\na,Angry\nb,angry \nc,ANGRY\nd,Calm\n")
    assert corpus.labels == ["Calm", "angry"]


def test_spans_take_decimal_commas_and_clock_times(tmp_path):
    corpus = manifest(tmp_path, "path;label;start;end\na;x;1,5;1:02.25\nb;y;;\n")
    assert [(clip.start, clip.end) for clip in corpus.clips] == [(1.5, 62.25), (0, None)]


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        ("name,kind\na,b", ["no header row with the columns path and label"]),
        ("path,label\n", ["no rows"]),
        ("path,label,Label\na,b,c", ["more than one column gives the label"]),
        ("path,label\na,b.wav,sad", ["row 2 has more cells"]),
        ("path,label,speaker\na,,x\n\nb,sad,", ["row 2: no label", "row 4: no speaker"]),
        ("path,label,start,end\na,b,3,2\na,b,nan,2", ["row 2: the end", "row 3: 'nan' is not"]),
        ("PK\3\4\0\0", ["not a text file"]),
    ],
)
def test_a_bad_manifest_names_the_file_row_and_cause(tmp_path, text, causes):
    with pytest.raises(MeltransError, match=r"m\.csv") as caught:
        manifest(tmp_path, text)
    assert all(cause in str(caught.value) for cause in causes)


@given(cell=st.text("=+-@'\",;\n aü<", min_size=1).filter(lambda cell: cell == cell.strip()))
def test_text_survives_a_table_and_is_never_a_formula(tmp_path_factory, cell):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_text(csv_line(["path", "n"]) + csv_line([cell, 1]), encoding="utf-8")
    assert list(read_table(path, ("path", "n"), (), {})) == [(2, {"path": cell, "n": "1"})]
    assert csv_line([cell]).removeprefix('"')[0] not in "=+-@"


def test_a_folder_for_each_label_without_the_litter(tmp_path):
    litter = [".DS_Store", "sad/._b.wav", "sad/notes.txt", "__MACOSX/sad/b.wav"]
    corpus = read_corpus(tree(tmp_path, "Angry/a.WAV", "sad/deep/b.mp3", *litter))
    assert described(corpus, tmp_path) == [
        ("Angry/a.WAV", "Angry", None),
        ("sad/deep/b.mp3", "sad", None),
    ]
    with pytest.raises(MeltransError, match=r"stray\.wav: has no label"):
        read_corpus(tree(tmp_path, "stray.wav"))


def test_label_folders_under_splits(tmp_path):
    corpus = read_corpus(tree(tmp_path, "Train/sad/a.wav", "val/sad/b.wav"))
    assert [(c.split, c.label) for c in corpus.clips] == [("train", "sad"), ("validation", "sad")]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["wav/03a01Fa.flac"], ("happy", "emodb-03")),
        (
            ["AudioWAV/1001_DFA_ANG_XX.wav", "AudioMP3/1001_DFA_ANG_XX.mp3"],
            ("angry", "cremad-1001"),
        ),
        (
            ["Actor_12/03-01-06-01-02-01-12.wav", "Actor_12/03-02-06-01-02-01-12.wav"],
            ("fearful", "ravdess-12"),
        ),
    ],
)
def test_published_layouts_give_each_clip_once(tmp_path, files, expected):
    assert described(read_corpus(tree(tmp_path, *files)), tmp_path) == [(files[0], *expected)]


def test_iemocap_from_a_miniature_tree(tmp_path):
    dialog = "Ses01F_impro01"
    codes = {"F000": "neu", "M000": "exc", "M001": "fru", "F001": "ang", "M002": "xxx"}
    folder = f"Session1/sentences/wav/{dialog}"
    tree(tmp_path, *(f"{folder}/{dialog}_{turn}.wav" for turn in codes))
    labels = tmp_path / "Session1/dialog/EmoEvaluation" / f"{dialog}.txt"
    labels.parent.mkdir(parents=True)
    labels.write_text(
        "% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]\n\n"
        + "".join(
            f"[6.2901 - 8.2357]\t{dialog}_{turn}\t{code}\t[2.5, 2.5, 2.5]\nC-E2:\tNeutral;\t()\n\n"
            for turn, code in codes.items()
        )
    )
    corpus = read_corpus(tmp_path)
    assert described(corpus, tmp_path / folder) == [
        (f"{dialog}_F000.wav", "neutral", "iemocap-01F"),
        (f"{dialog}_M000.wav", "happy", "iemocap-01M"),
        (f"{dialog}_F001.wav", "angry", "iemocap-01F"),
    ]
    assert {clip.session for clip in corpus.clips} == {"01"}


@needs_data
@pytest.mark.parametrize("name", ["emodb", "ravdess", "cremad"])
def test_real_corpora_agree_with_their_manifests(name):
    found, listed = (
        Counter((clip.path.name, clip.label, clip.speaker) for clip in read_corpus(data).clips)
        for data in (DATA / name, DATA / "manifests" / f"{name}.csv")
    )
    assert found >= listed
    assert (found - listed).total() == (7 if name == "cremad" else 0)


@needs_data
def test_banglaser_is_not_taken_for_ravdess():
    with pytest.raises(MeltransError, match="neither a known corpus"):
        read_corpus(DATA / "banglaser")
