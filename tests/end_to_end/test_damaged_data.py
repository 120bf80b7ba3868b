import os

import h5py
import numpy as np
import pytest
from injected_strain import RATE, observed, skipped, strain, times, write_strain, write_triggers
from numpy.testing import assert_allclose
from strain_files import T0, write_frames, write_gwosc

from glitchclust.base.errors import GlitchclustError

# Damage is done from 60 s to 70 s; the glitch at 65 s lies within it, and the others 15 s or more away.
PEAKS, SNR = [20.3, 44.9, 65.0, 85.2, 110.6], 25
SPARED = [20.3, 44.9, 85.2, 110.6]
TIME = np.arange(128 * RATE) / RATE
DAMAGED = (TIME >= 60) & (TIME < 70)


@pytest.fixture(scope="module")
def clean():
    return strain(128, [(peak, SNR) for peak in PEAKS])


def nan_samples(folder, samples):
    write_strain(folder, np.where(DAMAGED, np.nan, samples))


def gate(folder, samples):
    taper = np.sin(np.pi / 2 * np.clip((np.abs(TIME - 65) - 5) / 0.25, 0, 1)) ** 2
    write_strain(folder, samples * taper)


def gap(folder, samples):
    write_strain(folder, samples, (60, 70))[1].unlink()


def truncated_file(folder, samples):
    os.truncate(write_strain(folder, samples, (60, 70))[1], 5000)


def truncated_frames(folder, samples):
    for start, end in (0, 60), (60, 70), (70, 128):
        channels = {"L1:STRAIN": samples[start * RATE : end * RATE]}
        write_frames(folder / f"L-L1_TEST-{T0 + start}-{end - start}.gwf", [(start, end, channels)])
    os.truncate(folder / f"L-L1_TEST-{T0 + 60}-10.gwf", 5000)


def corrupt_samples(folder, samples):
    path = write_strain(folder, samples, (60, 70), compression="gzip")[1]
    with h5py.File(path) as file:
        offset = file["strain/Strain"].id.get_chunk_info(2).byte_offset
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(200))


def lock_loss(folder, samples):
    runaway = 10 ** (4 * np.clip(TIME - 60, 0, 1) * (TIME < 70))
    write_strain(folder, np.where(DAMAGED & (TIME > 63), np.nan, samples * runaway))


DAMAGE = {
    nan_samples: "NaN samples",
    gate: "gated",
    gap: "no strain file covers this time",
    truncated_file: f"{T0 + 60}-10.hdf5: cannot be read as HDF5",
    truncated_frames: f"{T0 + 60}-10.gwf: the GWF file is truncated",
    corrupt_samples: f"{T0 + 60}-10.hdf5: cannot be read as HDF5",
    lock_loss: "missing data",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_costs_only_its_own_time(tmp_path, clean, damage):
    damage(tmp_path, clean)
    listed = observed(strain=tmp_path, triggers=write_triggers(tmp_path, PEAKS))
    ((time, reason),) = skipped(listed)
    assert time == 65 and DAMAGE[damage] in reason
    searched = observed(strain=tmp_path)
    assert ["were not searched" in reason for _, reason in skipped(searched)] == [True] * (damage is lock_loss)
    assert searched.live[0, 1] - T0 <= 60
    for result in listed, searched:
        assert_allclose(times(result), SPARED, atol=0.005)
        assert_allclose(result.glitches["snr"], SNR, rtol=0.2)
        (first, lost), (regained, last) = result.live - T0
        assert first <= 2 and 54 <= lost <= 62 and 70 <= regained <= 74 and last >= 126


@pytest.mark.parametrize("damage", [truncated_file, corrupt_samples])
def test_a_corrupt_file_is_named_on_every_run(tmp_path, clean, damage, caplog):
    damage(tmp_path / "strain", clean)
    for _ in range(2):
        caplog.clear()
        observed(strain=tmp_path / "strain", cache=tmp_path / "cache")
        assert [f"{T0 + 60}-10.hdf5" in r.message for r in caplog.records if r.levelname == "WARNING"] == [True]


def test_triggers_in_a_corrupt_file_alone_name_that_file(tmp_path, clean):
    truncated_file(tmp_path, clean)
    with pytest.raises(GlitchclustError, match="none of the 1 triggers.*-10.hdf5: cannot be read"):
        observed(strain=tmp_path, triggers=write_triggers(tmp_path, [65]))


def lines(samples):
    return samples + 1e-19 * sum(np.sin(2 * np.pi * frequency * TIME) for frequency in (60, 180.1, 502.7))


@pytest.mark.parametrize(
    ("change", "peaks"),
    [
        pytest.param(lambda samples: samples * np.where(TIME < 65, 1, 3), SPARED, id="the noise triples"),
        pytest.param(lambda samples: np.where(TIME == 65, np.nan, samples), SPARED, id="one NaN"),
        pytest.param(lines, PEAKS, id="strong lines"),
        pytest.param(lambda samples: samples.astype("f4"), PEAKS, id="float32"),
    ],
)
def test_a_search_finds_the_glitches_and_nothing_else(tmp_path, clean, change, peaks):
    result = observed(strain=write_strain(tmp_path, change(clean)))
    assert_allclose(times(result), peaks, atol=0.005)
    assert_allclose(result.glitches["snr"], SNR, rtol=0.2)
    assert all("were not searched" in reason for _, reason in skipped(result))


@pytest.mark.parametrize("listed", [True, False])
def test_a_faint_glitch_seconds_from_a_huge_one(tmp_path, listed):
    files = write_strain(tmp_path, strain(64, [(30, 10_000), (33, 12)]))
    result = observed(strain=files, triggers=write_triggers(tmp_path, [30, 33]) if listed else ())
    assert_allclose(times(result), [30, 33], atol=0.005)
    assert_allclose(result.glitches["snr"], [10_000, 12], rtol=0.2)


@pytest.mark.parametrize("apart", [0.3, 0.5, 0.7, 1.0])
@pytest.mark.parametrize("listed", [[0, 1], [0], [1]], ids=str)
def test_two_glitches_in_one_window(tmp_path, apart, listed):
    pair = np.array([(16, 20, 150), (16 + apart, 60, 80)])
    files = write_strain(tmp_path, strain(32, pair))
    result = observed(strain=files, triggers=write_triggers(tmp_path, pair[listed, 0]))
    assert_allclose(times(result), pair[listed, 0], atol=0.005)
    assert_allclose(result.glitches["snr"], pair[listed, 1], rtol=0.2)


@pytest.mark.parametrize("apart", [0.8, 1.0])
def test_a_search_parts_two_glitches_in_one_window(tmp_path, apart):
    result = observed(strain=write_strain(tmp_path, strain(32, [(16, 20, 150), (16 + apart, 60, 80)])))
    assert_allclose(times(result), [16, 16 + apart], atol=0.005)
    assert_allclose(result.glitches["snr"], [20, 60], rtol=0.2)


@pytest.mark.parametrize("offset", [-0.005, 0.02, 0.05, -0.05])
def test_two_triggers_on_one_glitch_give_one_row(tmp_path, offset):
    files = write_strain(tmp_path, strain(32, [(16, 30)]))
    result = observed(strain=files, triggers=write_triggers(tmp_path, [16, 16 + offset]))
    assert_allclose(times(result), [16], atol=0.005)
    assert_allclose(result.glitches["snr"], 30, rtol=0.2)
    assert skipped(result) == [(16 + offset, f"the same glitch as the trigger at {T0 + 16}.000000")]


def test_false_triggers_close_together_are_not_one_glitch(tmp_path):
    result = observed(strain=write_strain(tmp_path, strain(32, [])), triggers=write_triggers(tmp_path, [16, 16.01]))
    assert_allclose(times(result), [16, 16.01], atol=0.001)


@pytest.mark.parametrize("rate", [2048, 4096, 16384, 20000])
def test_the_sample_rate_does_not_matter(tmp_path, rate):
    result = observed(strain=write_strain(tmp_path, strain(16, [(8.3, 40)], rate=rate), rate=rate), signal={})
    assert_allclose(times(result), [8.3], atol=0.005)
    assert_allclose([result.glitches["snr"][0], result.glitches["peak_frequency"][0]], [40, 120], rtol=0.1)


def test_a_glitch_across_unordered_and_overlapping_files(tmp_path):
    samples = strain(64, [(32, 30)])
    files = [
        write_gwosc(tmp_path, a, b, RATE, samples=samples[a * RATE : b * RATE]) for a, b in [(32, 64), (0, 32), (8, 20)]
    ]
    whole, parted = observed(strain=write_strain(tmp_path, samples)), observed(strain=files)
    assert_allclose(times(parted), [32], atol=0.005)
    assert (parted.glitches.values == whole.glitches.values).all()


@pytest.mark.parametrize(
    ("samples", "cause"),
    [(np.full(32 * RATE, np.nan), "NaN samples"), (np.zeros(32 * RATE), "zeroed"), (strain(4, []), "too short")],
)
def test_strain_with_nothing_to_analyse_says_why(tmp_path, samples, cause):
    for triggers in (), write_triggers(tmp_path, [2]):
        with pytest.raises(GlitchclustError, match=f"could be analysed: .*{cause}"):
            observed(strain=write_strain(tmp_path, samples), triggers=triggers)


def test_triggers_that_miss_the_strain_give_both_spans(tmp_path):
    spans = rf"triggers \(GPS {T0 + 500}.0 to {T0 + 600}.0\) and the strain \(GPS {T0}.0 to {T0 + 8}.0\) do not overlap"
    with pytest.raises(GlitchclustError, match=spans):
        observed(strain=write_strain(tmp_path, strain(8, [])), triggers=write_triggers(tmp_path, [500, 600]))
