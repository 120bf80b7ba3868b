from pathlib import Path

import lalframe
import numpy as np
import pytest
from strain_files import T0, write_frames

from glitchclust import GlitchclustError
from glitchclust.base.records import Series
from glitchclust.inputs.strain.frame_vectors import checksum
from glitchclust.inputs.strain.gwf import GwfSeries
from glitchclust.subtraction.strain_out import write_without

INPUTS = Path(__file__).parents[1] / "inputs"


def less(path, name, copy, amount, frame=0):
    """Copy a file, with so much taken from the second sample of a frame."""
    file = GwfSeries(path).open(name)
    part = Series(file.stored(frame).start + 1 / file.sample_rate, file.sample_rate, np.array([amount]))
    write_without([file], lambda start, end: iter([part] * bool(start <= part.start < end)), [copy], 1)


def values(path, name):
    return np.concatenate([part.samples for part in GwfSeries(path).read(name, -np.inf, np.inf)]).astype(float)


def readable(path):
    names = []
    for name in GwfSeries(path).channels:
        try:
            names += [name] * bool(len(values(path, name)))
        except GlitchclustError:
            continue
    return names


@pytest.mark.parametrize("file", ["version9.gwf", "marked8.gwf", "marked9.gwf"])
def test_one_sample_changes_in_any_kind_of_channel_and_the_file_stays_sound(tmp_path, file):
    original = INPUTS / file
    names = readable(original)
    for name in names:
        slope = GwfSeries(original).decode(name, 0).slope
        less(original, name, copy := tmp_path / f"{names.index(name)}.gwf", 2.0 * slope)
        for other in names:
            expected = values(original, other)
            expected[1] -= 2 * slope * (other == name)
            np.testing.assert_allclose(values(copy, other), expected, rtol=1e-6)
        data = copy.read_bytes()
        assert checksum([data[:-4]]) == int.from_bytes(data[-4:], "little") and data[:40] == original.read_bytes()[:40]


@pytest.mark.parametrize("by_lalframe", [False, True])
def test_run_and_frame_numbers_stay(tmp_path, monkeypatch, by_lalframe):
    if by_lalframe:
        monkeypatch.setattr("glitchclust.subtraction.frames_out.read_contents", lambda path: None)
    new = lalframe.FrameNew
    monkeypatch.setattr(lalframe, "FrameNew", lambda *given: new(*given[:3], 42, 700 + given[4], 0))
    frames = [(start, start + 1, {"L1:A": np.zeros(64), "L1:B": np.full(8, start, "i4")}) for start in range(3)]
    less(write_frames(tmp_path / "in.gwf", frames), "L1:A", tmp_path / "out.gwf", 1.0, frame=1)
    copy = lalframe.FrameUFrFileOpen(str(tmp_path / "out.gwf"), "r")
    for number in range(3):
        header = lalframe.FrameUFrameHRead(copy, number)
        assert (lalframe.FrameUFrameHQueryRun(header), lalframe.FrameUFrameHQueryFrame(header)) == (42, 700 + number)
    assert lalframe.FrameUFileCksumValid(lalframe.FrameUFrFileOpen(str(tmp_path / "out.gwf"), "r"))
    series = lalframe.FrStreamReadREAL8TimeSeries(lalframe.FrStreamOpen(str(tmp_path), "out.gwf"), "L1:A", T0, 3, 0)
    assert np.flatnonzero(series.data.data).tolist() == [65]
    np.testing.assert_array_equal(values(tmp_path / "out.gwf", "L1:B"), np.repeat([0, 1, 2], 8))
