import json
from io import BytesIO

import numpy as np
import PIL.Image
import pytest
from injected_strain import RATE, command, refusal
from merger_runs import SECONDS, coloured, glitch, merger, merger_run, merger_strain
from strain_files import T0

import glitchclust
from glitchclust import GlitchclustError
from glitchclust.config.sections import SignalConfig
from glitchclust.inputs.strain.opening import open_strain
from glitchclust.showing.candidate import candidate_at

TIME = np.arange(SECONDS * RATE) / RATE


def noise(seed):
    return np.random.default_rng(seed).standard_normal(len(TIME))


def inspiral():
    """From 35 Hz, 20 s before its end at 50 s, with the same energy in each second."""
    left = np.maximum(50 - TIME, 0) + 0.1
    frequency = 35 * (left / 20) ** (-3 / 8)
    samples = np.cos(2 * np.pi * np.cumsum(frequency) / RATE) * np.clip(10 * (10 - np.abs(TIME - 40)), 0, 1)
    return samples / np.linalg.norm(samples), frequency


def test_a_spared_row_says_so_as_do_its_neighbours_tables():
    shown = glitchclust.show(merger_run(), T0 + 40, similar=0)
    assert shown.spared and "spared" in str(shown) and shown.nearby["spared"].tolist() == [False]
    beside = glitchclust.show(merger_run(), T0 + 40.6, similar=0)
    assert "spared" not in str(beside) and beside.nearby["spared"].tolist() == [True]


def test_strain_alone_is_shown_for_each_detector_that_has_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    merger_strain().write("l.h5")
    coloured(noise(1) + 15 * merger(10.0), "H1:STRAIN").write("h.h5")
    coloured(noise(2), "V1:STRAIN").crop(T0 + 50).write("v.h5")
    output = command("show", "--time", T0 + 10, "--strain", "*.h5").stdout
    folder = tmp_path / f"shown/{T0 + 10:.3f}"
    told = json.loads((folder / "glitch.json").read_text())
    assert [(one["detector"], one["spared"], one["row"]) for one in told["detectors"]] == [
        ("H1", True, None),
        ("L1", True, None),
    ]
    assert list(told["left_out"]) == ["V1"] and "V1 is left out" in output
    assert all(sentence in output for one in told["detectors"] for sentence in one["sentences"])
    assert (folder / "detectors.png").exists() and (folder / "L1/glitch.png").exists()
    assert not glitchclust.show(time=T0 + 10, strain="*.h5", detector="L1").others
    assert "--strain" in refusal("show", "--time", T0 + 10)


def test_the_detector_of_the_run_comes_first():
    strain = [coloured(noise(1), "H1:STRAIN"), merger_strain()]
    shown = glitchclust.show(merger_run(), T0 + 50, strain=strain, similar=0)
    assert (shown.detector, shown.row is None) == ("L1", False)
    assert [(one.detector, one.row) for one in shown.others] == [("H1", None)]


def test_a_long_signal_has_its_track_and_its_share_under_each_glitch():
    signal, frequency = inspiral()
    arch = np.cos(2 * np.pi * 400 * TIME) * np.clip(20 * (0.5 - np.abs(TIME - 44)), 0, 1)
    strain = coloured(
        noise(3) + 25 * signal + 60 * np.roll(glitch(70.0), -35 * RATE) + 50 * arch / np.linalg.norm(arch)
    )
    shown = glitchclust.show(time=T0 + 50, strain=strain, signal=coloured(signal))
    assert shown.signal.snr == pytest.approx(25, abs=4)
    assert (shown.signal.start_time - T0, shown.signal.end_time - T0) == pytest.approx((30, 50), abs=0.5)
    blip, whistle = (shown.nearby.iloc[np.abs(shown.nearby["offset"] - offset).argmin()] for offset in (-15, -6))
    assert 0 < blip["signal_share_in_time"] < 0.02 and blip["offset"] == pytest.approx(-15, abs=0.01)
    assert 0 < blip["signal_share"] < 0.01
    assert whistle["signal_share_in_time"] == pytest.approx(1 / 20, rel=0.25) and whistle["signal_share"] < 1e-3
    assert "of its SNR² lies under the glitch" in str(shown)
    assert PIL.Image.open(BytesIO(shown.pictures["detectors.png"])).height > 900
    source = open_strain(strain)
    times, track = candidate_at(coloured(signal), source, T0 + 50, SignalConfig()).track
    np.testing.assert_allclose(track[:-2], np.interp(times - T0, TIME, frequency)[:-2], rtol=0.03)


def test_a_signal_at_another_time_is_refused():
    with pytest.raises(GlitchclustError, match="is not at GPS"):
        glitchclust.show(merger_run(), T0 + 70, signal=coloured(merger(10.0)))


def test_a_glitch_is_not_blamed_for_the_part_of_its_fit_that_is_the_signal():
    strain = coloured(noise(4) + 25 * np.roll(merger(10.0), RATE // 8) + 50 * np.roll(glitch(70.0), -60 * RATE))
    beside = glitchclust.show(time=T0 + 10, strain=strain, signal=coloured(np.roll(merger(10.0), RATE // 8)))
    strain = coloured(noise(4) + 25 * merger(10.0) + 50 * np.roll(glitch(70.0), -60 * RATE))
    under = glitchclust.show(time=T0 + 10, strain=strain, signal=coloured(merger(10.0)))
    assert beside.signal_share < 0.15 and under.signal_share > 0.35


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_glitch_seconds_after_the_signal_covers_none_of_it():
    strain = coloured(noise(4) + 25 * merger(10.0) + 50 * np.roll(glitch(70.0), round(-55.5 * RATE)))
    nearby = glitchclust.show(time=T0 + 10, strain=strain, signal=coloured(merger(10.0))).nearby
    np.testing.assert_allclose(nearby[["offset", "signal_share", "signal_share_in_time"]], [[4.5, 0, 0]], atol=0.01)
