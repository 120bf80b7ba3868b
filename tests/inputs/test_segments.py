import pytest
from gwpy.segments import DataQualityDict, DataQualityFlag
from hypothesis import given
from hypothesis import strategies as st
from strain_files import T0

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.intervals import coalesce
from glitchclust.inputs.tables.segments import read_segments

LAYOUTS = [
    ("", "{a} {b}"),
    ("", "{a}, {b}"),
    ("Science segments\n", "{a}\t{b}\t{d}"),
    ("", "{i} {a} {b}"),
    ("", "{i} {a} {b} {d}  # locked"),
    ("# seg\tstart    \tstop     \tduration\n", "{i} {a} {b} {d}"),
    ("note,GPS End,GPS Start\n", "ok,{b},{a}"),
    ("start_time;duration\n", "{a};{d}"),
]


@pytest.mark.parametrize(("header", "row"), LAYOUTS)
@given(quarters=st.lists(st.tuples(st.integers(0, 200), st.integers(1, 40)), min_size=1, max_size=5))
def test_layouts(tmp_path_factory, header, row, quarters):
    segments = [(T0 + start / 4, T0 + (start + length) / 4) for start, length in quarters]
    path = tmp_path_factory.mktemp("segments") / "s.txt"
    path.write_text(header + "\n".join(row.format(i=i, a=a, b=b, d=b - a) for i, (a, b) in enumerate(segments)))
    assert read_segments([path]).tolist() == coalesce(segments).tolist()


def test_files_are_united(tmp_path):
    DataQualityFlag("L1:OK:1", active=[(1.5, 3), (8, 9)], known=[(0, 20)]).write(tmp_path / "a.xml", format="ligolw")
    (tmp_path / "b.txt").write_text("2,5;4,25\n")
    (tmp_path / "c.txt").write_text("# none\n")
    (tmp_path / "d.csv").write_text("2015-09-14 09:50:45,2015-09-14 09:50:46\n")
    assert read_segments([tmp_path]).tolist() == [[1.5, 4.25], [8, 9], [1126259462, 1126259463]]


@pytest.mark.parametrize(("unit", "seconds"), [("(min)", 90), ("[h]", 5400), ("(ms)", 0.0015), ("(Seconds)", 1.5)])
def test_a_duration_has_the_unit_of_its_header(tmp_path, unit, seconds):
    (tmp_path / "s.csv").write_text(f"start (GPS),duration {unit}\n0,1.5")
    assert read_segments(tmp_path).tolist() == [[0, pytest.approx(seconds)]]


def test_json_gives_the_active_segments(tmp_path):
    DataQualityFlag("L1:OK:1", active=[(1.5, 3), (8, 9)], known=[(0, 20)]).write(tmp_path / "a.json")
    assert read_segments(tmp_path).tolist() == [[1.5, 3], [8, 9]]


def test_different_flags_in_one_file_are_not_united(tmp_path):
    flags = {name: DataQualityFlag(name, active=[(1, 2)], known=[(0, 9)]) for name in ("L1:OK:1", "L1:VETO:1")}
    DataQualityDict(flags).write(tmp_path / "a.xml", format="ligolw")
    with pytest.raises(GlitchclustError, match=r"several flags \(L1:OK, L1:VETO\)"):
        read_segments([tmp_path])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2\n5 4", "s.txt: line 2: the segment ends before"),
        ("1 2\n5", "line 2 has 1 cells"),
        ("start,end\n#REF!,5\n7,9", "line 2: '#REF!' is neither"),
        ("start,duration (samples)\n1,5", "unit of the column"),
        ("100 200 7", "add a header"),
        ("100\n200", "add a header"),
        (f"n,start,end\n0,{T0},{T0 + 1}\nTotal,{2 * T0},{2 * T0 + 2}", "line 3: .* too large"),
        ("start,end\n", "no segments"),
    ],
)
def test_faults_are_named(tmp_path, text, cause):
    (tmp_path / "s.txt").write_text(text)
    with pytest.raises(GlitchclustError, match=cause):
        read_segments([tmp_path])
