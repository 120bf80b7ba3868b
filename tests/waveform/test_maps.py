import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample
from waveforms import RATE, ringdown, unit, wavelet

from glitchclust.waveform.descriptors import describe
from glitchclust.waveform.likelihood import spectra_of
from glitchclust.waveform.maps import COLUMNS, map_size


def mapped(waveform, rate=RATE):
    """(frequencies, times)"""
    maps = describe(spectra_of(waveform.astype(np.float32)[None]), rate)[1]
    assert maps.shape == (1, map_size(rate))
    return maps.reshape(-1, COLUMNS).astype(float)


def likeness(first, second):
    return unit(first.ravel()) @ unit(second.ravel())


@given(st.floats(-0.3, 0.3), st.sampled_from([-1e3, 1e-3]), st.floats(40, 600))
def test_a_map_ignores_amplitude_sign_and_time(at, scale, frequency):
    assert likeness(mapped(scale * wavelet(frequency, 6, at)), mapped(wavelet(frequency, 6))) > 0.95


def test_each_octave_raises_a_wavelet_by_as_many_rows_in_the_middle_column():
    maps = [mapped(wavelet(frequency, 10)) for frequency in (80, 160, 320, 640)]
    rows, columns = np.transpose([np.unravel_index(one.argmax(), one.shape) for one in maps])
    assert len(set(np.diff(rows))) == 1 and rows[1] > rows[0]
    assert set(columns) == {COLUMNS // 2}


def test_reversing_time_mirrors_the_map():
    forwards, backwards = mapped(ringdown(100, 30)), mapped(ringdown(100, 30)[::-1])
    assert likeness(forwards, backwards[:, ::-1]) > 0.99 > 0.95 > likeness(forwards, backwards)


def test_a_second_note_shows_where_it_is():
    rising, falling = (mapped(wavelet(150, 12, -gap) + wavelet(400, 30, gap)) for gap in (0.02, -0.02))
    assert likeness(rising, falling) < 0.8


@pytest.mark.parametrize("rate", [1024, 16384])
def test_the_rows_are_the_same_at_any_sample_rate(rate):
    usual, other = mapped(ringdown(60, 20)), mapped(resample(ringdown(60, 20), 2 * rate), rate)
    shared = min(len(usual), len(other))
    assert likeness(usual[:shared], other[:shared]) > 0.99
