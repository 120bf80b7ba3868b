import numpy as np
import pytest
from injected_strain import observed, refusal
from shared_files import shared

SHORT = "HLV-HW100916-968654552-1"
LOUD = "L-L1_GWOSC_4KHZ_R1-1187008867-32.hdf5"


@pytest.mark.parametrize(
    ("name", "time", "tile_snr", "total_snr"),
    [
        (LOUD, 1187008881.382, 551, 668),
        ("L-L1_GWOSC_4KHZ_R1-1186741846-32.hdf5", 1186741855.769, 20, 22),
        ("H-H1_GWOSC_O3b_4KHZ_R1-1266281937-128.gwf", 1266281982.655, 231, 281),
        ("H-H1_GWOSC_4KHZ_R1-1126259447-32.gwf", 1126259462.423, 12.9, 17),
        ("H-H1_LOSC_4_V2-1126259446-32.hdf5", 1126259462.423, 12.9, 17),
        ("H-H1_GWOSC_16KHZ_R1-1126259447-32.hdf5", 1126259462.423, 12.9, 17),
    ],
)
def test_known_transients_are_found_once(name, time, tile_snr, total_snr):
    glitches = observed(strain=shared(f"data/strain/{name}"), signal={}).glitches
    (row,) = np.flatnonzero(np.abs(glitches["gps_time"] - time) < 2)
    assert abs(glitches["gps_time"][row] - time) < 0.05
    # With a spectrum from after the glitch alone, the two loudest have a third more SNR than gwpy gives them.
    assert 0.9 * tile_snr < glitches["snr"][row] < 1.4 * total_snr


@pytest.mark.parametrize("name", ["V-V1_GWOSC_4KHZ_R1-1187008867-32.hdf5", "L1_data_32s.hdf5"])
def test_other_strain_is_searched_but_for_its_ends(name):
    assert np.diff(observed(strain=shared(f"data/strain/{name}"), signal={}).live).sum() == pytest.approx(28)


def test_real_snippets_are_all_measured():
    result = observed(snippets=shared("data/real_o3a/snippets.h5"), signal={})
    assert len(result.glitches) == 30 and (result.glitches["log_evidence"] > 0).all()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (f"--strain strain/{SHORT}.gwf", "several detectors (H1, L1, V1)"),
        (f"--strain strain/{SHORT}.gwf --detector V1", "too short to whiten"),
        (f"--strain strain/{SHORT}.hdf --channel H1:LDAS-STRAIN", "too short to whiten"),
        (
            f"--strain strain/{SHORT}.gwf --detector H1 --triggers triggers/H1-LDAS_STRAIN-968654552-10.xml.gz",
            "none of the",
        ),
        ("--strain strain", "several detectors"),
        ("--strain L1_O3_asd.txt", "strain must be HDF5"),
        ("--strain real_o3a/snippets.h5", "holds no time series"),
        ("--strain triggers/omicron", "holds no time series"),
        (f"--snippets strain/{LOUD}", "need a dataset 'waveforms'"),
        (f"--strain strain/{LOUD} --triggers triggers/omicron", "(GPS 1187008867.0 to 1187008899.0) do not overlap"),
        (f"--strain strain/{LOUD} --triggers triggers/gravityspy_o1.csv", "do not overlap"),
        (f"--strain strain/{LOUD} --triggers triggers/gravityspy_o3a.csv", "a trigger of H1, not of L1 (170)"),
        (f"--strain strain/{LOUD} --triggers antiglitch_fits.csv", "found no column of times"),
        (f"--strain strain/{LOUD} --triggers real_o3a/truth.csv", "do not overlap"),
        (
            f"--strain strain/{LOUD} --triggers triggers/H1-LDAS_STRAIN-968654552-10.xml.gz",
            "a trigger of H1, not of L1",
        ),
        (f"--strain strain/{LOUD} --triggers L1_O3_asd.txt", "columns is named as the time"),
        (f"--strain strain/{LOUD} --segments segments/H1_O3b_segs.txt", "outside the segments"),
        (f"--strain strain/{LOUD} --segments segments/V1_Dec23_ER-DQstudies_seg.csv", "outside the segments"),
        (f"--strain strain/{LOUD} --segments segments/X1-GWPY_TEST_SEGMENTS-0-10.txt", "outside the segments"),
        (f"--strain strain/{LOUD} --segments segments/X1-GWPY_TEST_SEGMENTS-0-10.xml.gz", "outside the segments"),
    ],
)
def test_files_that_cannot_serve_are_refused_with_their_cause(tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(shared("data"))
    assert cause in refusal("run", *words.split(), "--out", tmp_path / "run")
    assert not list(tmp_path.glob("*run*"))
