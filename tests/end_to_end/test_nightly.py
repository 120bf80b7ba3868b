"""The recipe for a nightly service, run night after night."""

import datetime as dt
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from injected_strain import RATE, strain
from strain_files import T0, write_frames

import glitchclust
from glitchclust.base.gpstime import to_gps

SCRIPT = Path(__file__).parents[2] / "configs/nightly.py"
PEAKS = np.arange(4, 46, 3.0)


def write_day(service, day, pitches):
    folder = service / "data" / str(day)
    start = to_gps(day) + 3600
    for name in "frames", "triggers":
        (folder / name).mkdir(parents=True)
    samples = strain(48, [(peak, 40, pitch) for peak, pitch in zip(PEAKS, np.resize(pitches, len(PEAKS)), strict=True)])
    write_frames(folder / "frames/a.gwf", [(start - T0, start - T0 + 48, {"L1:GDS-CALIB_STRAIN": samples})])
    pd.DataFrame({"gps_time": start + PEAKS}).to_csv(folder / "triggers/a.csv", index=False)
    (folder / "segments.txt").write_text(f"{start:.0f} {start + 48:.0f}\n")
    return folder


def test_idle_and_failed_nights_lose_nothing(tmp_path, monkeypatch, capsys):
    def night(day):
        monkeypatch.setattr(sys, "argv", ["nightly.py", str(tmp_path), "--until", str(day)])
        with pytest.raises(SystemExit) as stop:
            runpy.run_path(str(SCRIPT), run_name="__main__")
        return int(stop.value.code), capsys.readouterr().out

    days = [dt.date(2019, 4, number) for number in range(2, 8)]
    (tmp_path / "settings.yaml").write_text(f"workers: 1\nsignal:\n  sample_rate: {RATE}\n")
    write_day(tmp_path, days[0], [60])
    assert night(days[0]) == night(days[0]) == (0, "")

    (write_day(tmp_path, days[1], [60]) / "segments.txt").write_text("# not observing\n")
    assert night(days[2]) == (0, "No data on 2019-04-03, 2019-04-04.\n")

    late = write_day(tmp_path, days[3], [60, 300]) / "frames/a.gwf"
    whole = late.read_bytes()
    late.write_bytes(whole[:1000])
    status, mail = night(days[3])
    assert status == 1 and "2019-04-05 failed" in mail and "a.gwf" in mail

    late.write_bytes(whole)
    (write_day(tmp_path, days[4], [60]) / "triggers/a.csv").unlink()
    write_day(tmp_path, days[5], [60, 300])
    status, mail = night(days[5])
    assert status == 1 and "2019-04-06 failed" in mail
    (item,) = pd.read_csv(tmp_path / "runs/2019-04-05/news.csv").itertuples()
    assert item.kind == "new" and item.sentence in mail

    assert night(days[5]) == (0, "")
    assert sorted(folder.name for folder in (tmp_path / "runs").glob("2*")) == [
        "2019-04-02",
        "2019-04-05",
        "2019-04-07",
    ]
    assert not glitchclust.load(tmp_path / "runs/2019-04-07").clusters["new"].any()
    assert 'href="../runs/2019-04-07/report.html"' in (tmp_path / "history/history.html").read_text(encoding="utf-8")
