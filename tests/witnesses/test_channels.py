from itertools import cycle

import h5py
import numpy as np
import pandas as pd
import pytest
from auxiliary_days import SECONDS, START, glitches, triggers, verdicts, write_omicron, write_table

from glitchclust import GlitchclustError, witness

NAME = "L1:ASC-X_TR_DQ"
HALF = SECONDS // 2


@pytest.fixture(scope="module")
def table():
    return glitches(np.random.default_rng(0), blip=200)


@pytest.fixture(scope="module")
def seer(table):
    return triggers(np.random.default_rng(1), NAME, table.gps_time, lag=0.25, own=2000, scatter=0.001).round(6)


def archive(folder, seer):
    (folder / "README.txt").write_text("Triggers of the day\n")
    for start in START, START + HALF:
        write_omicron(folder, seer, start, HALF)
    return folder


def cache(folder, seer):
    path = write_omicron(folder, seer)
    (folder / "aux.lcf").write_text(f"L1 TAG {START} {SECONDS} file://{path}\n")
    return folder / "aux.lcf"


def kleinewelle(folder, seer):
    for start in range(START, START + SECONDS, 2000):
        rows = seer[(seer.time >= start) & (seer.time < start + 2000)]
        lines = [
            f"{t - 0.1:.6f} {t + 0.1:.6f} {t:.6f} 64 1e3 {snr**2 + 4} 4 30.1 L1_ASC-X_TR_DQ_{band}"
            for t, snr, band in zip(rows.time, rows.snr, cycle(["8_128", "32_2048"]))
        ]
        (folder / f"L-KW_TRIGGERS-{start}-2000.trg").write_text("\n".join(lines))
    return folder


def spreadsheet(folder, seer):
    seer = seer.rename(columns={"time": "GPS time", "snr": "SNR", "channel": "Channel"})
    seer.to_csv(folder / "aux.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    return folder / "aux.csv"


def root(folder, seer):
    import uproot

    with uproot.recreate(folder / f"L1-ASC_X_TR_DQ_OMICRON-{START}-{SECONDS}.root") as file:
        file.mktree("triggers", {"time": "f8", "snr": "f8"}).extend({"time": seer.time.values, "snr": seer.snr.values})
    return folder


def named_folders(folder, seer):
    for name, rows in {NAME: seer, "L1:ASC-OTHER": seer.assign(time=seer.time + 50)}.items():
        (folder / name).mkdir()
        rows[["time", "snr"]].to_csv(folder / name / "triggers.csv", index=False)
    return folder


def snax(folder, seer):
    quiet = seer[:50].assign(time=np.nan)
    with h5py.File(folder / f"L-SNAX_FEATURES-{START}-{SECONDS}.h5", "w") as file:
        for start in START, START + HALF:
            rows = pd.concat([seer[(seer.time >= start) & (seer.time < start + HALF)], quiet])
            file[f"{NAME}/{start}.0_{HALF}.0"] = rows[["time", "snr"]].to_records(index=False)
    return folder


def in_memory(folder, seer):
    return seer


def by_channel_in_memory(folder, seer):
    return {NAME: seer[["time", "snr"]].to_numpy(), "L1:ASC-OTHER": seer.time.to_numpy() + 50}


def tables_in_memory(folder, seer):
    return [seer[:900], seer[700:]]


@pytest.mark.parametrize(
    "write",
    [
        archive,
        cache,
        kleinewelle,
        spreadsheet,
        root,
        named_folders,
        snax,
        in_memory,
        by_channel_in_memory,
        tables_in_memory,
    ],
)
def test_every_format_gives_the_same_witness(table, seer, tmp_path, write):
    (row,) = witness(table, write(tmp_path, seer)).table.query("p_value < 1e-5").itertuples()
    assert (row.channel, row.verdict, row.snr_threshold) == (NAME, "witness", pytest.approx(5.5, abs=0.02))
    assert row.lag == pytest.approx(0.25, abs=0.001) and row.seen == row.covered == 200


def test_a_span_that_is_kept_in_several_formats_counts_once(table, seer, tmp_path):
    first_half = seer[seer.time < START + HALF]
    path = write_omicron(tmp_path, first_half, segments=[(START, START + HALF)])
    root(path.parent, first_half)
    (row,) = witness(table, tmp_path).channels.itertuples()
    assert (row.count, row.covered_time) == (pytest.approx(len(first_half), abs=20), pytest.approx(HALF, rel=0.02))
    path.write_bytes(b"not HDF5")
    assert verdicts(witness(table, tmp_path)) == {("blip", NAME): "witness"}


def test_a_table_of_two_sites_is_never_merged(table, seer):
    own = seer.assign(ifo="L1", channel="ASC-X")
    both = pd.concat([own, own.assign(ifo="H1", time=own.time + 50)])
    counts = witness(table, own).channels["count"].tolist()
    assert witness(table, both, detector="l1").channels["count"].tolist() == counts
    assert witness(table.assign(ifo="L1"), both).channels["count"].tolist() == counts
    assert verdicts(witness(table, both)) == {("blip", "L1:ASC-X"): "witness"}


def test_data_in_an_unknown_format_is_named(table, seer, tmp_path):
    path = write_omicron(tmp_path, seer)
    (path.parent / f"L1-OTHER_OMICRON-{START}-100.xml.zst").write_bytes(b"")
    (path.parent / "plot.png").write_bytes(b"")
    (problem,) = witness(table, tmp_path).channels.query("problem != ''").problem
    assert ".xml.zst" in problem


def test_only_the_channels_asked_for_are_read(table, seer, tmp_path, caplog):
    for name in NAME, "L1:ASC-Y", "L1:PEM-MIC":
        write_omicron(tmp_path, seer.assign(channel=name))
    write_omicron(tmp_path, seer.assign(channel="L1:BAD-ONE")).write_bytes(b"not HDF5")
    (tmp_path / "list.ini").write_text("[PEM]\nchannels =\n  L1:PEM-MIC 256 unsafe clean\n")
    found = witness(table, tmp_path, channels=["asc-x*", tmp_path / "list.ini", "L1:ABSENT"])
    assert verdicts(found) == {("blip", NAME): "witness", ("blip", "L1:PEM-MIC"): "echo"}
    assert len(found.channels) == 2 and "not among the channels: L1:ABSENT" in caplog.text
    with pytest.raises(GlitchclustError, match="none that --channels"):
        witness(table, tmp_path, channels="L1:ABSENT")


def missing_file(folder, seer):
    write_omicron(folder, seer, START, HALF)


def broken_file(folder, seer):
    write_omicron(folder, seer, START, HALF)
    write_omicron(folder, seer, START + HALF, HALF).write_bytes(b"not HDF5")


def stated_segments(folder, seer):
    write_omicron(folder, seer[seer.time < START + HALF], segments=[(START, START + HALF)])


def silent_table(folder, seer):
    write_table(folder, seer[seer.time < START + HALF])


@pytest.mark.parametrize("write", [missing_file, broken_file, stated_segments, silent_table])
def test_missing_hours_are_not_quiet_ones(table, seer, tmp_path, write):
    write(tmp_path, seer)
    found = witness(table, tmp_path)
    assert found.table.share[0] > 0.93
    assert found.channels.covered_time[0] == pytest.approx(HALF, rel=0.08)


def test_hours_that_were_searched_and_are_quiet_do_count(table, seer, tmp_path):
    write_omicron(tmp_path, seer[seer.time < START + HALF], segments=[(START, START + SECONDS)])
    assert witness(table, tmp_path).table.covered[0] == 200


def test_what_cannot_be_used_is_named_and_left_out(table, seer, tmp_path, caplog):
    write_omicron(tmp_path, seer)
    write_omicron(tmp_path, seer.assign(channel="L1:BAD-ONE")).write_bytes(b"not HDF5")
    write_omicron(tmp_path, seer.assign(channel="L1:OLD-ONE"), START - 10**6)
    (tmp_path / "short.trg").write_text("1 2 3\n")
    found = witness(table, tmp_path)
    assert verdicts(found) == {("blip", NAME): "witness"}
    problems = found.channels.set_index("channel").problem
    assert "cannot be read" in problems["L1:BAD-ONE"] and "no data" in problems["L1:OLD-ONE"]
    assert "short.trg" in problems[""] and "L1:BAD-ONE" in caplog.text


def test_a_search_with_no_usable_channel_is_an_error(table, seer, tmp_path):
    with pytest.raises(GlitchclustError, match=f"no auxiliary channel can be used: {NAME}: it has no data"):
        witness(table, write_table(tmp_path, seer.assign(time=seer.time + 10**6)))
