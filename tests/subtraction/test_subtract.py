import shutil
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from edited_runs import changed
from exported_runs import GLITCHES, HIGH, LOW, MASKS, SECONDS, two_family_run
from full_disk import no_room
from gwpy.timeseries import TimeSeries
from injected_strain import RATE, command, observed, refusal, strain, times, write_strain, write_triggers
from shared_files import shared
from strain_files import T0, write_frames, write_gwosc

from glitchclust import GlitchclustError
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.subtraction.command import subtract
from glitchclust.subtraction.residuals import summary

HALVES = (0, 40), (40, SECONDS)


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
    original = (samples * unit).astype(dtype)
    witness = np.arange(SECONDS * 16, dtype="i2")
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
        subtract(changed(run, channel=""), tmp_path, "low")
    with pytest.raises(GlitchclustError, match="no such file.*--strain"):
        subtract(changed(run, config=replace(run.config, strain=(tmp_path / "gone",))), tmp_path, "low")
    with pytest.raises(GlitchclustError, match="nothing to subtract"):
        subtract(run, tmp_path, None)
    with pytest.raises(GlitchclustError, match="folder to write"):
        subtract(run, None)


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
    assert np.isnan(loudest.other_snr), "no chirp is carved out of the glitch"
    before, after = (TimeSeries.read(one, **options) for one in (path, tmp_path / "strain" / name))
    asd = before.asd(2, method="median")
    span = loudest.gps_time + np.array([-1, 1])
    peaks = [np.abs(one.whiten(asd=asd, highpass=15).crop(*span).value).max() for one in (before, after)]
    assert peaks[1] < 6 < peaks[0] / 5


def test_a_real_merger_goes_only_if_asked_and_its_frame_keeps_its_quality_flags(tmp_path):
    path = shared("data/strain/H-H1_GWOSC_4KHZ_R1-1126259447-32.gwf")
    real = two_family_run(strain=path, signal={})
    assert subtract(real, tmp_path / "spared", list(real.prototypes)).empty, "GW150914 stays"
    assert (tmp_path / "spared/strain" / path.name).read_bytes() == path.read_bytes()
    (note,) = subtract(real, tmp_path := tmp_path / "gone", list(real.prototypes), include_chirps=True).note
    assert "a chirp explains it better" in note
    before, after = (TimeSeries.read(one, "H1:GWOSC-4KHZ_R1_DQMASK") for one in (path, tmp_path / "strain" / path.name))
    np.testing.assert_array_equal(after.value, before.value)
    assert not len(observed(strain=tmp_path / "strain", quality=["BURST_CAT3"]).glitches)


def test_a_time_picks_one_glitch_and_a_protected_span_stays(run_dir, samples, tmp_path):
    (first, *_), (second, *_), (third, *_) = LOW[:3]
    spans = [(first + 0.25, first + 0.9), (second - 0.5, second + 0.5)]
    words = [word for span in spans for word in ("--protect", *(T0 + np.array(span)))]
    words += ["--time", T0 + first + 0.2, "--time", T0 + second]
    command("subtract", run_dir, "--out", tmp_path, *words)
    cleaned = read_gwosc(tmp_path / "strain")
    table = pd.read_csv(tmp_path / "residuals.csv")
    for start, end in [*spans, (third - 3, SECONDS)]:
        untouched = slice(int(np.ceil(start * RATE)), int(end * RATE) + 1)
        assert cleaned[untouched].tobytes() == samples[untouched].tobytes()
    assert table.residual_snr[0] < 7.5 and table.residual_snr[1] == pytest.approx(table.snr[1], rel=0.02)
    assert pd.isna(table.note[0]) and "partly protected" in table.note[1]
    assert len(list(tmp_path.glob("qscans/*.png"))) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": T0 + 5}, "no glitch within 0.5 s of GPS 1250000005.000; the nearest is at 1250000010.3"),
        ({"families": "low", "protect": (T0 + 2, T0 + 1)}, "does not end after it starts"),
        ({"families": "low", "protect": (1, 2)}, "outside the strain"),
        ({"families": "low", "protect": T0}, "its start and its end"),
    ],
)
def test_senseless_times_are_refused(run, tmp_path, options, message):
    with pytest.raises(GlitchclustError, match=message):
        subtract(run, tmp_path, **options)


def test_a_glitch_unlike_its_family_is_noted(run, tmp_path):
    stranger = run.members("high")[0]
    cluster = np.where(np.arange(len(run.cluster)) == stranger, "low", run.cluster)
    mixed = changed(run, cluster=cluster, assignments=run.assignments.assign(cluster=cluster))
    table = subtract(mixed, tmp_path, "low")
    assert table.note.str.contains("unlike its family").tolist() == [False, True, False, False, False]
    assert summary(table).unlike_family.tolist() == [1]


def test_strain_in_memory_and_in_several_stretches(run, samples, tmp_path):
    parts = [TimeSeries(samples[a * RATE : b * RATE], t0=T0 + a, sample_rate=RATE, name=run.channel) for a, b in HALVES]
    subtract(run, tmp_path / "first", "high", strain=parts)
    subtract(run, tmp_path / "second", "low", strain=tmp_path / "first/strain")
    assert not len(observed(strain=tmp_path / "second/strain").glitches)
    np.testing.assert_array_equal(np.concatenate([part.value for part in parts]), strain(SECONDS, GLITCHES))


def test_frames_without_the_channel_are_copied_too(run, samples, tmp_path):
    frames = [(a, b, {run.channel: samples[a * RATE : b * RATE], "L1:AUX": np.ones(b - a)}) for a, b in HALVES]
    write_frames(tmp_path / "a.gwf", [(-8, 0, {"L1:AUX": np.ones(8)}), *frames])
    subtract(run, tmp_path / "out", "low", strain=tmp_path / "a.gwf")
    left = observed(strain=tmp_path / "out/strain", channel=run.channel)
    np.testing.assert_allclose(times(left), np.array(HIGH)[:, 0], atol=0.01)
    assert len(TimeSeries.read(tmp_path / "out/strain/a.gwf", "L1:AUX")) == SECONDS + 8


@pytest.mark.parametrize("short_by", [100, 1_000_000])
def test_a_full_disk_is_blamed_on_the_output(run, samples, tmp_path, capfd, short_by):
    write_frames(tmp_path / "a.gwf", [(0, SECONDS, {run.channel: samples})])
    options = {"time": T0 + LOW[0][0], "strain": tmp_path / "a.gwf"}
    subtract(run, tmp_path / "roomy", **options)
    with no_room((tmp_path / "roomy/strain/a.gwf").stat().st_size - short_by), pytest.raises(GlitchclustError) as error:
        subtract(run, tmp_path / "out", **options)
    assert str(error.value) == f"{tmp_path / 'out'}: cannot be written: File too large"
    assert not (tmp_path / "out").exists() and "XLAL" not in capfd.readouterr().err


def test_with_everything_protected_nothing_changes(run, samples, tmp_path):
    assert (subtract(run, tmp_path, "low", protect=(T0, T0 + SECONDS)).removed_snr == 0).all()
    assert read_gwosc(tmp_path / "strain").tobytes() == samples.tobytes()


@pytest.mark.parametrize("large_frames", [False, True])
def test_workers_do_not_change_what_is_written(run, tmp_path, monkeypatch, forking, large_frames):
    monkeypatch.setattr("glitchclust.subtraction.plan._LONGEST_BATCH", 15.0)
    monkeypatch.setattr("glitchclust.subtraction.removal._HELD_SAMPLES", 20 * RATE)
    monkeypatch.setattr(StrainSource, "has_large_frames", large_frames)
    subtract(run, tmp_path / "1", ["low", "high"])
    subtract(changed(run, config=replace(run.config, workers=3)), tmp_path / "3", ["low", "high"])
    alone, together = ({path.name: path.read_bytes() for path in (tmp_path / name).rglob("*.*")} for name in "13")
    assert alone == together and len(alone) > len(GLITCHES)
