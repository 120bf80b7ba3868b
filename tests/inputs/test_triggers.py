import csv
import gzip

import h5py
import numpy as np
import pandas as pd
import pytest
import uproot
from gwpy.table import EventTable
from hypothesis import given
from hypothesis import strategies as st
from strain_files import T0

from glitchclust.base.errors import GlitchclustError
from glitchclust.inputs.tables import text_table, triggers
from glitchclust.inputs.tables.triggers import read_triggers

A, B = 1126259462.25, 1126259470.5


@pytest.fixture
def read(tmp_path):
    def read_text(text, *args):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_triggers([tmp_path / "t.csv"], *args)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        *(f"{name},label\n{B},b\n{A},a\n" for name in ("gps_time", "GPStime", "GPS Time", "time", "event_time")),
        "peak_time,peak_time_ns,label\n1126259462,250000000,a\n1126259470,500000000,b",
        f"\ufeffGPS time [s],label\r\n{A},a\r\n\r\n,\r\n{B},b\r\n",
        f"# peak time, by eye\nGlitches of 2015 by time\n\ngps_time,label\n{A},a\n# loud\n{B},b",
        "sep=;\nTime;;\nlabel;time;\na;1126259462,25;\nb;1126259470,5;",
        'time,label\n"1,126,259,462.25",a\n"1.126.259.470,5",b',
        f"# made today\n# time   label\n  {A}  a  # loud\n{B}\tb",
        f"time\tlabel\n{A}\ta\ntime\tlabel\n{B:.18e}\tb",
        "time, label\n2015-09-14 09:50:45.25, a\n2015-09-14T09:50:53.5Z, b",
    ],
)
def test_spellings_of_one_table(read, text):
    assert read(text).table.to_dict("list") == {"gps_time": [A, B], "label": ["a", "b"]}


@pytest.mark.parametrize(
    "text",
    [
        f"{B}\n{A}",
        f"# time of each glitch\n{A} # loud\n\n{B}\n",
        f"Time list\n{A}\n{B}",
        f"time\n{A}\n,,,\n{B}",
        "gps_time\n1126259462,25\n1126259470,5",
        "2015-09-14 09:50:45.25\n2015-09-14 09:50:53.5",
    ],
)
def test_a_bare_list_of_times(read, text):
    assert read(text).table.to_dict("list") == {"gps_time": [A, B]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"time\n# note\n{A}\n11262594x0", "t.csv: line 4: '11262594x0' is neither"),
        (f"time,label\n{A},a\n,b", "line 3: the time is missing"),
        (f"id,time\na,{A}\n#2,{B}", "line 3 begins with '#2', and may be a row or a comment"),
        (f"time\n{A}\n#VALUE!", "line 3: '#VALUE!' is neither"),
        (f"#N/A\n{A}", "line 1: '#N/A' is neither"),
        ("Time (PDT),note\n2019-04-02 03:04:05,a", "names a unit or zone"),
        ("time [UTC+2]\n2019-04-02 03:04:05", "names a unit or zone"),
        ("time (MJD)\n58575.1", "names a unit or zone"),
        ("time_cest\n2019-04-02 03:04:05", "line 1 says 'cest'"),
        ("utc\n43557.1278", "line 2: 43557.1278 in the column 'utc' is a number, not a date"),
        ("Time (UTC)\n1554174245", "is a number, not a date"),
        ("time\nnan", "line 2: 'nan' is not a time"),
        ("time\n1.12626E+09", "line 2: .* was rounded"),
        ("time\n1126259462250000000", "line 2: .* too large"),
        ("time\n01/02/2019 10:00", "line 2: .* ambiguous"),
        ("time,label\n1126259462,25,a", "line 2 has 3 cells"),
        (f"time snr label\n{A} 8 a\n{B} b", "line 3 has 2 cells"),
        (f'time,label\n{A},"a\n{B},b', "line 2 has a broken quotation"),
        (f"{A},8\n{B},9", "a header must call one gps_time"),
        (f"label,when\na,{A}", "no column of times.*label,when"),
        (f"time\n{A}".encode("utf-16"), "not UTF-8"),
        (f"time,ifo\n{A},H1\n{B},L1", r"several detectors \(H1, L1\).*--detector"),
    ],
)
def test_faults_are_named(read, text, cause):
    with pytest.raises(GlitchclustError, match=cause):
        read(text)


def test_repeats_and_other_detectors_are_accounted_for(read):
    text = f"time,IFO,n\n{B},l1,1\n{A},H1,2\n{A},L1,3\n{B},L1,4"
    result = read(text, "L1")
    assert result.table.n.tolist() == ["3", "1"]
    assert result.skipped.to_numpy().tolist() == [[A, "a trigger of H1, not of L1"], [B, "repeats an earlier row"]]
    assert read(text, None).table.n.tolist() == ["2", "3", "1"]


def test_several_files_some_empty(tmp_path):
    texts = [f"time,label\n{B},b", "", "gps_time,snr\n", "# none today\n", f"GPStime,id\n{A},007"]
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.csv").write_text(text)
    assert read_triggers([tmp_path]).table.to_dict("list") == {
        "gps_time": [A, B],
        "label": ["", "b"],
        "id": ["007", ""],
    }
    nothing = read_triggers([tmp_path / "[123].csv"])
    assert (nothing.table.shape, nothing.skipped.shape) == ((0, 1), (0, 2))


labels = st.sampled_from(["NA", "007", "1e5", "=1+1", "a\nb", "time"]) | st.text("aé<,;\t\"' |", max_size=6).map(
    str.strip
)


@given(
    st.dictionaries(st.integers(10**15, 2 * 10**15), labels, min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(".,"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([1, -1]),
)
def test_any_csv_round_trips(tmp_path_factory, rows, delimiter, point, quoting, direction):
    path = tmp_path_factory.mktemp("triggers") / "t.csv"
    cells = [("gps_time", "label"), *((f"{us // 10**6}{point}{us % 10**6:06}", label) for us, label in rows.items())]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(row[::direction] for row in cells)
    expected = [[us / 10**6, rows[us]] for us in sorted(rows)]
    assert read_triggers([path]).table.to_numpy().tolist() == expected


TILES = pd.DataFrame(
    [(9, 8.9, 9.1, 6), (1, 0.9, 1.1, 7), (1.2, 1, 1.4, 30), (1.5, 1.45, 3, 8), (2.9, 2.8, 3, 9), (3.3, 3.2, 3.4, 5)],
    columns=["time", "tstart", "tend", "snr"],
) + [T0, T0, T0, 0.0]


def write_hdf5(path, tiles):
    with h5py.File(path.with_suffix(".h5"), "w") as file:
        file["triggers"] = tiles.to_records(index=False)
        file["segments"] = np.zeros(1, [("start", "f8"), ("end", "f8")])


def write_root(path, tiles):
    with uproot.recreate(path.with_suffix(".root")) as file:
        tree = file.mktree("triggers", dict.fromkeys(tiles, "f8"))
        if len(tiles):
            tree.extend({name: tiles[name].to_numpy() for name in tiles})


def write_ligolw(path, tiles):
    columns = {"duration": tiles.tend - tiles.tstart, "snr": tiles.snr}
    for name, times in (("peak_time", tiles.time), ("start_time", tiles.tstart)):
        columns |= {name: times.astype(int), f"{name}_ns": (times % 1 * 1e9).astype(int)}
    table = EventTable({name: values.to_numpy() for name, values in columns.items()})
    table.write(path.with_suffix(".xml.gz"), format="ligolw", tablename="sngl_burst")


def write_text(path, tiles):
    tiles.to_csv(path.with_suffix(".txt"), sep=" ", index=False)


@pytest.mark.parametrize("write", [write_hdf5, write_root, write_ligolw, write_text])
def test_tiles_of_one_glitch_become_one_trigger_even_across_files(tmp_path, write):
    for number, part in enumerate([TILES[:2], TILES[:0], TILES[2:]]):
        write(tmp_path / f"part{number}", part)
    result = read_triggers([tmp_path])
    np.testing.assert_allclose(result.table.gps_time - T0, [1.2, 3.3, 9], atol=1e-6)
    assert result.table.snr.astype(float).tolist() == [30, 5, 6]
    assert result.skipped.empty


def test_omicron_files_name_their_detector(tmp_path):
    write_hdf5(tmp_path / "H1-STRAIN_OMICRON", TILES[2:3])
    write_hdf5(tmp_path / "L1-STRAIN_OMICRON", TILES[1:2])
    result = read_triggers([tmp_path], "L1")
    assert (result.table.gps_time.tolist(), result.skipped.gps_time.tolist()) == ([T0 + 1], [T0 + 1.2])


def test_times_in_single_precision_are_refused(tmp_path):
    write_hdf5(tmp_path / "a", TILES.astype("f4"))
    with pytest.raises(GlitchclustError, match="single precision"):
        read_triggers([tmp_path])


@pytest.mark.parametrize("name", ["a.h5", "a.root", "a.xml", "a.xml.gz"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_text("<LIGO_LW>")
    with pytest.raises(GlitchclustError, match=f"{name}: cannot be read as triggers"):
        read_triggers([tmp_path])


@pytest.mark.parametrize(
    ("module", "limit"), [(text_table, "MAX_BYTES"), (text_table, "MAX_ROWS"), (triggers, "MAX_ROWS")]
)
def test_limits(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(GlitchclustError, match="past the limit of 2"):
        read("1\n2\n3\n")


def test_a_huge_table_is_refused_by_its_header(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("triggers", (10**11,), [("time", "f8")], chunks=(1024,))
    with pytest.raises(GlitchclustError, match="limit of 10,000,000 rows"):
        read_triggers([tmp_path])


def tiles_of(*rows):
    """From (time, seconds, frequency, SNR)."""
    time, seconds, frequency, snr = np.array(rows, float).T
    bounds = {"tstart": T0 + time - seconds / 2, "tend": T0 + time + seconds / 2}
    return pd.DataFrame({"time": T0 + time, **bounds, "fstart": 0.9 * frequency, "fend": 1.1 * frequency, "snr": snr})


@pytest.mark.parametrize("long_snr", [8, 80])
def test_a_long_tile_leaves_the_glitches_at_other_frequencies(long_snr):
    blips = [(time + lag, 0.1, hertz, snr) for time in (7, 9, 12) for lag, hertz, snr in [(0, 200, 20), (0.15, 120, 9)]]
    table = read_triggers(tiles_of((10, 8, 20, long_snr), (10.3, 4, 22, 7), *blips)).table
    assert (table.gps_time - T0).tolist() == [7, 9, 10, 12]
    assert table.merged_tiles.tolist() == [2, 2, 2, 2]


def test_channels_are_never_merged_and_only_the_strain_s_count(tmp_path):
    write_hdf5(tmp_path / f"L1-GDS_CALIB_STRAIN_OMICRON-{T0}-20", tiles_of((10, 0.1, 100, 9)))
    write_hdf5(tmp_path / f"L1-ISI_GND_X_OMICRON-{T0}-60", tiles_of((10.01, 8, 100, 99)))
    for channel in ("L1:GDS-CALIB_STRAIN", "L1:GWOSC-4KHZ_R1_STRAIN"):
        result = read_triggers(tmp_path, "L1", channel)
        assert (result.times.tolist(), result.analysed.tolist()) == ([T0 + 10], [[T0, T0 + 20]])
        assert result.skipped.reason.tolist() == [f"a trigger of ISI_GND_X, not of {channel}"]
    assert read_triggers(tmp_path, "L1", "L1:ISI-GND_X").times.tolist() == [T0 + 10.01]
    assert len(read_triggers(tmp_path).times) == 2


def test_the_times_analysed_are_those_that_the_files_state(tmp_path):
    write_root(tmp_path / f"L1-X_OMICRON-{T0}-10", TILES)
    with uproot.update(tmp_path / f"L1-X_OMICRON-{T0}-10.root") as file:
        file.mktree("segments", {"start": "f8", "end": "f8"}).extend({"start": np.r_[T0 + 0.5], "end": np.r_[T0 + 9.5]})
    write_ligolw(tmp_path / f"L1-X_OMICRON-{T0 + 20}-10", TILES[:0])
    (tmp_path / "all.lcf").write_text("".join(f"L1 X - - {path.name}\n" for path in tmp_path.glob("L1*")))
    assert (read_triggers(tmp_path / "all.lcf").analysed - T0).tolist() == [[0.5, 9.5], [20, 30]]
    (tmp_path / "mine.csv").write_text(f"{T0 + 99}")
    assert read_triggers(tmp_path).analysed is None


def test_cells_that_look_like_comments_are_kept(read):
    result = read(f'note,time\n#N/A,{A}\n# a,{A + 1}\n"#2\n\n# heading\nend",{B}')
    assert result.table.to_numpy().tolist() == [[A, "#N/A"], [B, "#2\n\n# heading\nend"]]
    assert read(f"time,note\n#{A},a\n{B},b").times.tolist() == [B]


def test_a_packed_table_in_blocks_with_a_header_line_for_each_column(tmp_path, monkeypatch):
    monkeypatch.setattr(text_table, "_BLOCK_CHARACTERS", 30)
    rows = [[A + second, str(second), "8"] for second in (3, 0, 4, 1, 2)]
    header = "# clustered in time\n# peak time [GPS]\n# frequency [Hz]\n# SNR [-]\n"
    (tmp_path / "t.txt.gz").write_bytes(
        gzip.compress((header + "".join("{} {} {} \n".format(*r) for r in rows)).encode())
    )
    assert read_triggers(tmp_path).table.to_numpy().tolist() == sorted(rows)


@pytest.mark.parametrize("size", [7, 40, 2**20])
def test_rows_keep_their_lines_and_cells_wherever_a_block_ends(read, monkeypatch, size):
    monkeypatch.setattr(text_table, "_BLOCK_CHARACTERS", size)
    text = f'title\nnote,time\n"a,\n#b\n",{A},,\n\n# it\'s 5" wide, say\nnote,time\n \t\nc,{B}\n'
    assert read(text).table.to_numpy().tolist() == [[A, "a,\n#b"], [B, "c"]]
    with pytest.raises(GlitchclustError, match="line 11: 'soon'"):
        read(text + "d,soon")
    with pytest.raises(GlitchclustError, match="line 11 has 3 cells"):
        read(text + f"d,{A},e")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'time,label\n{A},"a\n{B},b\n{B + 1},"c\n', "line 2 has a broken quotation"),
        (f"time,snr\n{A},8\ntime,sigma\n{B},9", "line 3: 'time' is neither"),
        (f"time\n11262\0\0\0\n{B}", "bytes of zero"),
    ],
)
def test_no_row_is_lost_in_silence(read, text, cause):
    with pytest.raises(GlitchclustError, match=cause):
        read(text)
