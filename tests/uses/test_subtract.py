import shutil
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from exported_runs import GLITCHES, HIGH, LOW, MASKS, SECONDS, two_family_run
from gwpy.timeseries import TimeSeries
from injected_strain import RATE, command, observed, refusal, strain, times, write_strain, write_triggers
from shared_files import shared
from strain_files import T0, write_frames, write_gwosc

from glitchclust import GlitchclustError
from glitchclust.uses.subtraction import own_share, subtract


def read_gwosc(folder):
    return np.concatenate([h5py.File(path)["strain/Strain"][()] for path in sorted(folder.iterdir())])


def assert_without_low(cleaned, original):
    """Near each low glitch, little differs from strain that never held it. Elsewhere nothing has changed."""
    assert cleaned.dtype == original.dtype
    far = np.abs(np.arange(len(original))[:, None] / RATE - np.array(LOW)[:, 0]).min(axis=1) > 3.05
    assert cleaned[far].tobytes() == original[far].tobytes()
    unit = np.abs(original).max() / np.abs(strain(SECONDS, GLITCHES)).max()
    ideal = TimeSeries(strain(SECONDS, HIGH), sample_rate=RATE)
    error = TimeSeries(cleaned.astype(float) / unit - ideal.value, sample_rate=RATE).whiten(asd=ideal.asd(2))
    for time, _, _ in LOW:
        assert np.linalg.norm(error.crop(time - 3, time + 3).value) < 9


def test_only_the_chosen_family_goes(run, samples, tmp_path):
    inputs = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in run.config.strain[0].iterdir()}
    table = subtract(run, tmp_path, "low")
    assert_without_low(read_gwosc(tmp_path / "strain"), samples)
    np.testing.assert_allclose(table.snr, np.array(LOW)[:, 1], rtol=0.15)
    assert table.residual_snr.between(3, 7.5).all()
    np.testing.assert_allclose(times(observed(strain=tmp_path / "strain")), np.array(HIGH)[:, 0], atol=0.01)
    for path, before in inputs.items():
        assert (path.read_bytes(), path.stat().st_mtime_ns) == before
        with h5py.File(tmp_path / "strain" / path.name) as file:
            np.testing.assert_array_equal(file["quality/simple/DQmask"], MASKS[0])


@pytest.mark.parametrize(("dtype", "unit"), [("f8", 1), ("f4", 1), ("i4", 1e25)])
def test_frames_keep_their_type_and_other_channels(run, samples, tmp_path, dtype, unit):
    original, witness = (samples * unit).astype(dtype), np.arange(SECONDS * 16, dtype="i2")
    for name, spans in {"a": [(0, 31), (31, 48)], "b": [(48, 90)], "c": [(90, SECONDS)]}.items():
        frames = [
            (a, b, {run.channel: original[a * RATE : b * RATE], "L1:AUX": witness[a * 16 : b * 16]}) for a, b in spans
        ]
        write_frames(tmp_path / f"{name}.gwf", frames)
    subtract(run, tmp_path / "out", "low", strain=tmp_path / "*.gwf")
    copies = sorted(map(str, tmp_path.glob("out/strain/*")))
    assert_without_low(TimeSeries.read(copies, run.channel).value, original)
    np.testing.assert_array_equal(TimeSeries.read(copies, "L1:AUX").value, witness)


def test_overlapping_files_of_one_name_still_agree(run, samples, tmp_path):
    for folder, start, end in ("a", 0, 50), ("b", 29, SECONDS):
        path = write_gwosc(tmp_path / folder, start, end, RATE, samples=samples[start * RATE : end * RATE])
        path.rename(path.with_name("data.h5"))
    subtract(run, tmp_path / "out", "low", strain=[tmp_path / "a", tmp_path / "b"])
    np.testing.assert_allclose(times(observed(strain=tmp_path / "out/strain")), np.array(HIGH)[:, 0], atol=0.01)


def test_what_two_fits_share_is_removed_once(run):
    twice = run.glitches.take(np.array([0, 0, 1]))
    whole = twice.waveforms.unpack(np.arange(3))
    np.testing.assert_allclose([own_share(twice, row) for row in range(3)], whole * [[0.5], [0.5], [1]], atol=1e-6)


def test_close_glitches_both_go(tmp_path):
    write_strain(tmp_path / "in", strain(32, [(15, 200, 30), (15.13, 150, 30), (15.8, 50, 300)]))
    close = two_family_run(strain=tmp_path / "in", triggers=write_triggers(tmp_path, [15, 15.13, 15.8]))
    assert (subtract(close, tmp_path / "out", list(close.prototypes)).residual_snr < 7.5).all()


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (lambda samples: strain(SECONDS, HIGH), "had SNR .* and has SNR"),
        (lambda samples: -samples, "and has SNR 0.0"),
        (lambda samples: np.roll(samples, 6), "and has SNR"),
        (lambda samples: np.where(np.arange(len(samples)) == 30 * RATE, np.nan, samples), "missing data"),
        (lambda samples: samples[: 60 * RATE], "has no data"),
    ],
)
def test_other_strain_is_refused(run, samples, tmp_path, change, finding):
    write_strain(tmp_path / "in", change(samples))
    with pytest.raises(GlitchclustError, match=f"not what the run analysed.*{finding}"):
        subtract(run, tmp_path / "out", "low", strain=tmp_path / "in")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_samples_linked_from_another_file_are_refused(run, samples, tmp_path):
    (target,) = write_strain(tmp_path / "in", samples)
    with h5py.File(shutil.copy(target, tmp_path / "link.h5"), "r+") as file:
        del file["strain/Strain"]
        file["strain/Strain"] = h5py.ExternalLink(str(target), "strain/Strain")
    with pytest.raises(GlitchclustError, match="stored in other files"):
        subtract(run, tmp_path / "out", "low", strain=tmp_path / "link.h5")


def test_runs_without_strain_are_refused(run, tmp_path):
    with pytest.raises(GlitchclustError, match="snippets"):
        subtract(replace(run, channel=""), tmp_path, "low")
    with pytest.raises(GlitchclustError, match="no such file.*--strain"):
        subtract(replace(run, config=replace(run.config, strain=(tmp_path / "gone",))), tmp_path, "low")
    with pytest.raises(GlitchclustError, match="nothing to subtract"):
        subtract(run, tmp_path, [])


def test_the_command_reports_and_never_replaces_its_input(run_dir, tmp_path):
    words = "subtract", run_dir, "--out", tmp_path, "--family"
    row = command(*words, "high").stdout.splitlines()[1].split()
    assert (row[0], row[1], row[-1]) == ("high", "3", "0")
    assert pd.read_csv(tmp_path / "residuals.csv").gps_time.tolist() == pytest.approx(
        T0 + np.array(HIGH)[:, 0], abs=0.01
    )
    assert "exists already" in refusal(*words, "low")
    assert "holds the input" in refusal(*words, "low", "--overwrite", "--strain", tmp_path / "strain")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("H-H1_GWOSC_O3b_4KHZ_R1-1266281937-128.gwf", {"name": "H1:GWOSC-4KHZ_R1_STRAIN"}),
        ("L-L1_GWOSC_4KHZ_R1-1187008867-32.hdf5", {"format": "hdf5.gwosc"}),
    ],
)
def test_loud_real_glitches_vanish_under_gwpys_whitening(tmp_path, name, options):
    path = shared(f"data/strain/{name}")
    real = two_family_run(strain=path, signal={})
    loudest = subtract(real, tmp_path, list(real.prototypes)).nlargest(1, "snr").iloc[0]
    assert loudest.snr > 250
    assert loudest.residual_snr < 12
    before, after = (TimeSeries.read(one, **options) for one in (path, tmp_path / "strain" / name))
    asd, span = before.asd(2, method="median"), loudest.gps_time + np.array([-1, 1])
    peaks = [np.abs(one.whiten(asd=asd, highpass=15).crop(*span).value).max() for one in (before, after)]
    assert peaks[1] < 6 < peaks[0] / 5


def test_a_real_frame_file_keeps_its_quality_flags(tmp_path):
    path = shared("data/strain/H-H1_GWOSC_4KHZ_R1-1126259447-32.gwf")
    real = two_family_run(strain=path, signal={})
    subtract(real, tmp_path, list(real.prototypes))
    before, after = (TimeSeries.read(one, "H1:GWOSC-4KHZ_R1_DQMASK") for one in (path, tmp_path / "strain" / path.name))
    np.testing.assert_array_equal(after.value, before.value)
    assert not len(observed(strain=tmp_path / "strain", quality=["BURST_CAT3"]).glitches)
