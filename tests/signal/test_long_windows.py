from dataclasses import replace

import numpy as np
import pytest
from coloured_strain import GPS, RATE, blip, sine_gaussian, strain

from glitchclust.base.errors import GlitchclustError
from glitchclust.config.sections import SignalConfig
from glitchclust.signal.blocks import measure_noise
from glitchclust.signal.long_windows import excerpt, long_window
from glitchclust.signal.strain import windows_at

AT = GPS + 20.0001
EVERYWHERE = np.array([[-np.inf, np.inf]])


def around(series, time=AT, reach=2):
    return long_window(measure_noise(series, np.array([time]), SignalConfig()), time - reach, time + reach, time)


def sampled(shape, window):
    return shape(window.start - AT + np.arange(len(window.series.samples)) / RATE, RATE)


def test_a_long_window_holds_what_a_window_does_and_is_zero_beyond_the_data():
    series = strain(48, [(20.0001, blip(200))])
    short = windows_at(series, np.array([AT]), SignalConfig()).samples[0]
    np.testing.assert_allclose(around(series).series.samples[RATE:-RATE], short, atol=0.1, rtol=0.02)
    early = around(series, GPS + 2.5, 4).series.samples
    assert not early[: 2 * RATE].any() and early[3 * RATE :].std() == pytest.approx(1, abs=0.1)
    with pytest.raises(GlitchclustError, match="cannot be whitened"):
        around(series, GPS + 1)


@pytest.mark.parametrize("rate", [2048, 4096, 20000])
@pytest.mark.parametrize("shape", [blip(200), sine_gaussian(200, 18, 0.1)])
def test_subtracting_a_waveform_in_strain_removes_it(shape, rate):
    series = strain(48, [(20.0001, shape)], rate, lines=[(300.1, 1e-21)])
    window = around(series)
    part = window.in_strain(sampled(shape, window), EVERYWHERE)
    first = (part.start - GPS) * rate
    assert first == pytest.approx(round(first), abs=0.01)
    cleaned = replace(series, samples=series.samples - excerpt(part.samples, -round(first), len(series.samples)))
    taken = window.series.samples - around(cleaned).series.samples
    assert np.linalg.norm((taken - sampled(shape, window))[RATE:-RATE]) < 8
    assert np.linalg.norm(window.whiten(part) - sampled(shape, window)) < 8


@pytest.mark.parametrize("span", [(0.01, 5), (-0.002, 0.002), (-5, 0)])
def test_a_fit_beside_a_protected_span_is_the_least_squares_one(span):
    """What it leaves is orthogonal to what it takes, so the data get no louder; and it beats any fade."""
    window = around(strain(48))
    wanted = sampled(sine_gaussian(500, 40, 0.01), window)
    free = window.in_strain(wanted, EVERYWHERE)
    part = window.nearest_outside(free, AT + np.array([span]))
    lag = part.start - AT + np.arange(len(part.samples)) / part.sample_rate
    assert not part.samples[(lag > span[0] + 1e-6) & (lag < span[1] - 1e-6)].any()
    taken = window.whiten(part)
    assert abs(taken @ (wanted - taken)) < 0.03 * 500**2
    for seconds in 0.001, 0.01, 0.1:
        fade = np.sin(np.pi / 2 * np.clip(np.maximum(span[0] - lag, lag - span[1]) / seconds, 0, 1)) ** 2
        faded = window.whiten(replace(free, samples=free.samples * fade))
        assert np.linalg.norm(wanted - taken) < np.linalg.norm(wanted - faded)
