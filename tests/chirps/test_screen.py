from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from edited_runs import changed
from exported_runs import two_family_run
from gwpy.segments import DataQualityDict
from injected_strain import command
from merger_runs import GLITCHES, LONE, merger_run
from shared_files import shared
from strain_files import T0

from glitchclust import export
from glitchclust.base import intervals
from glitchclust.chirps.screen import screen
from glitchclust.exports.witness_vetoes import COMBINED
from glitchclust.runs.store import write_run
from glitchclust.runs.witnesses import Veto, Witnesses
from glitchclust.signal.spectra import concatenate_spectra
from glitchclust.waveform.measure import MEASURES
from glitchclust.waveform.remainders import pack_remainders, remainder_spectra

MERGERS = T0 + np.array(list(LONE))


pytestmark = pytest.mark.filterwarnings("ignore:loadtxt")


def vetoed(folder, times):
    """By any flag, in any format, or by any gate."""
    segments = [np.loadtxt(path).reshape(-1, 2) for path in folder.glob("*vetoes/*.txt")]
    segments += [np.loadtxt(path).reshape(-1, 4)[:, 1:3] for path in folder.glob("*vetoes/whole_seconds/*.txt")]
    segments += [np.array(flag.active, float) for flag in DataQualityDict.read(folder / "segments.xml").values()]
    for time, half_width, taper in np.loadtxt(folder / "gates.txt", ndmin=2):
        segments.append(time + (half_width + taper) * np.array([[-1, 1]]))
    return intervals.contains(np.vstack(segments), times)


def test_remainders_give_back_the_noise_of_the_triggers_own_span():
    noise = np.random.default_rng(0).standard_normal((20, 4096))
    data = np.fft.rfft(noise, norm="ortho")
    whole, half = (remainder_spectra(pack_remainders(data + 9, 9 + 0 * data, np.array([[0, end]]))) for end in (1, 0.5))
    assert np.mean(np.abs(whole - data[:, :512]) ** 2) < 0.02
    assert np.abs(np.fft.irfft(half, 1024, norm="ortho")[:, 512:]).max() < 0.1


@pytest.mark.parametrize("older", [False, True])
def test_mergers_are_told_from_glitches(older):
    run = merger_run()
    glitches = replace(run.glitches, remainders=run.glitches.remainders * (not older))
    found = screen(glitches, concatenate_spectra([]) if older else run.observation.spectra)
    np.testing.assert_allclose(run.assignments.trigger_time[found.is_chirp], MERGERS, rtol=0, atol=1e-3)
    np.testing.assert_allclose(
        found.chirp_snr[found.is_chirp], [snr for _, snr in LONE.values()], rtol=0.6 if older else 0.3
    )


def test_no_veto_covers_a_merger_and_the_command_says_so(tmp_path):
    write_run(merger_run(), tmp_path)
    output = command("export", tmp_path, "--out", tmp_path / "safe").stdout
    assert not vetoed(tmp_path / "safe", MERGERS).any() and vetoed(tmp_path / "safe", T0 + np.array([*GLITCHES])).all()
    spared = pd.read_csv(tmp_path / "safe/spared.csv")
    assert len(spared) == len(LONE) == pd.read_csv(tmp_path / "safe/families.csv").spared.sum()
    assert all(f"{time:.3f}" in output for time in spared.gps_time)
    command("export", tmp_path, "--out", tmp_path / "all", "--include-chirps")
    assert vetoed(tmp_path / "all", spared.gps_time).all() and pd.read_csv(tmp_path / "all/spared.csv").empty


def test_nor_does_a_neighbours_pad_train_gate_or_witness(tmp_path, monkeypatch):
    run = merger_run()
    values = run.glitches.values.copy()
    values[run.members("high"), MEASURES.index("train_start")] -= 15
    everything = Veto(run.live, run.live, run.live)
    monkeypatch.setattr(Witnesses, "vetoes", {"high": {"L1:AUX": everything}})
    run = replace(changed(run, glitches=replace(run.glitches, values=values)), witnesses=object.__new__(Witnesses))
    export(run, tmp_path, "high", pad=2, gate_snr=10)
    assert not vetoed(tmp_path, (MERGERS[:, None] + [-0.05, 0, 0.05]).ravel()).any()
    assert vetoed(tmp_path, MERGERS + 0.6).all()
    table = pd.read_csv(tmp_path / "witness_vetoes.csv")
    assert table.channel.tolist() == ["L1:AUX", COMBINED] and table.held_out_dead_share.between(0.9, 0.995).all()
    definer = DataQualityDict.from_veto_definer_file(tmp_path / "veto_definer.xml")
    assert definer["L1:GLITCHCLUST-high-ANY-WITNESS:1"].category == 2


@pytest.mark.parametrize(
    ("name", "is_chirp"),
    [
        ("H-H1_LOSC_4_V2-1126259446-32.hdf5", True),  # GW150914
        ("L1_data_32s.hdf5", True),  # GW190521, which is so heavy that a narrow pulse fits it a little better
        ("L-L1_GWOSC_4KHZ_R1-1186741846-32.hdf5", False),
    ],
)
def test_real_mergers_are_spared_and_a_real_glitch_is_not(name, is_chirp):
    run = two_family_run(strain=shared(f"data/strain/{name}"), signal={})
    assert screen(run.glitches, run.observation.spectra).is_chirp[run.glitches["snr"].argmax()] == is_chirp
