from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from auxiliary_days import SECONDS, START, glitches, triggers, verdicts, write_omicron, write_series, write_table

from glitchclust import GlitchclustError, witness

NAME, HALF = "L1:ASC-X_TR_DQ", SECONDS // 2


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


@pytest.mark.parametrize("write", [archive, cache, kleinewelle, spreadsheet, root, named_folders])
def test_every_format_gives_the_same_witness(table, seer, tmp_path, write):
    (row,) = witness(table, write(tmp_path, seer)).table.query("p_value < 1e-5").itertuples()
    assert (row.channel, row.verdict, row.snr_threshold) == (NAME, "witness", pytest.approx(5.5, abs=0.02))
    assert row.lag == pytest.approx(0.25, abs=0.001) and row.seen == row.covered == 200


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


@pytest.mark.parametrize("suffix", ["h5", "gwf"])
def test_time_series_are_searched_at_their_own_rates(tmp_path, suffix):
    rng, seconds = np.random.default_rng(2), 200
    times = 15 + 12 * np.arange(15) + rng.uniform(0, 2, 15)
    channels = {"L1:PEM-QUIET": (512, rng.standard_normal(512 * seconds))}
    for rate in 32, 256, 2048:
        offsets = np.arange(rate * seconds) / rate - times[:, None] - 0.3
        pulses = np.exp(-((offsets * rate / 6) ** 2)) * np.cos(2 * np.pi * offsets * rate / 5)
        channels[f"L1:PEM-AT_{rate}"] = rate, 10 * pulses.sum(axis=0) + rng.standard_normal(rate * seconds)
    path = tmp_path / f"L-AUX-{START}-{seconds}.{suffix}"
    write_series(path, channels) if suffix == "h5" else write_frame(path, channels, seconds)
    found = witness(pd.DataFrame({"gps_time": START + times}), path).table
    assert set(found.channel) == set(channels) - {"L1:PEM-QUIET"}
    assert found.lag.to_numpy() == pytest.approx(0.3, abs=0.03) and (found.share > 0.8).all()


def write_frame(path, channels, seconds):
    import lal
    import lalframe

    frame = lalframe.FrameNew(lal.LIGOTimeGPS(START), seconds, "test", 0, 0, 0)
    for name, (rate, samples) in channels.items():
        series = lal.CreateREAL8TimeSeries(name, START, 0, 1 / rate, lal.DimensionlessUnit, len(samples))
        series.data.data = samples
        lalframe.FrameAddREAL8TimeSeriesProcData(frame, series)
    lalframe.FrameWrite(frame, str(path))
