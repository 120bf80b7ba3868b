import numpy as np
import pytest
from gwpy.timeseries import TimeSeries
from simulated_runs import QUICK, by_snippet, cluster, demo_run, misplaced, name_of, simulated

import glitchclust
from glitchclust import GlitchclustError
from glitchclust.simulate import SETS, NoiseCurve, simulate_strain

TRUTH = simulated("demo", 300)[1]


def with_strangers(count):
    known, truth = simulated("demo", 300, seed=1, only=("blip", "whistle", "chirp", "noise"))
    strangers, labels = simulated("detector", count, only=("paired_doves",))
    return np.vstack([known, strangers]), np.r_[truth, labels]


def test_names_carry_from_run_to_run_and_a_new_family_is_flagged():
    first = glitchclust.label(demo_run(), {name_of(demo_run(), TRUTH, "blip"): "blip"})
    samples, truth = with_strangers(12)
    second = cluster(samples, catalog=first)
    clusters = second.clusters.set_index("name")
    for label in ("blip", "whistle", "chirp"):
        assert name_of(second, truth, label) == name_of(first, TRUTH, label)
    stranger = name_of(second, truth, "paired_doves")
    assert clusters.index[clusters.new & (clusters["size"] > 2)].tolist() == [stranger]
    assert stranger not in [*first.prototypes, *demo_run().prototypes]
    assert clusters["size"][name_of(first, TRUTH, "violin_mode")] == 0
    assert first.prototypes["blip"].waveform @ second.prototypes["blip"].waveform > 0.9

    samples, truth = simulated("demo", 200, seed=2)
    third = cluster(samples, catalog=second)
    assert name_of(third, truth, "violin_mode") == name_of(first, TRUTH, "violin_mode")
    assert stranger in third.prototypes


def test_names_hold_when_the_noise_spectrum_drifts(tmp_path):
    ((series, truth),) = simulate_strain(SETS["demo"], 60, 3, noise=NoiseCurve(seismic=2, thermal=1.4, shot=0.7))
    TimeSeries(series.samples, t0=series.start, sample_rate=4096, name="H1:STRAIN").write(tmp_path / "strain.hdf5")
    truth.to_csv(tmp_path / "triggers.csv")
    run = glitchclust.run(
        strain=tmp_path, triggers=tmp_path / "triggers.csv", catalog=demo_run(), sampler=QUICK["sampler"]
    )
    assert np.mean(run.cluster == [name_of(demo_run(), TRUTH, label) for label in truth.label]) >= 0.95
    looks_like = run.assignments["looks_like"].groupby(truth.label).agg(lambda names: names.mode()[0])
    assert looks_like[["blip", "scattered_light"]].tolist() == ["Blip", "Scattered_Light"]


def test_merged_families_stay_merged():
    first = demo_run()
    merged = glitchclust.label(first, {name_of(first, TRUTH, label): "both" for label in ("blip", "whistle")})
    samples, truth = with_strangers(1)
    both = np.isin(truth, ["blip", "whistle"])
    assert np.mean(by_snippet(cluster(samples, catalog=merged))[both] == "both") > 0.98


def test_classify_assigns_known_glitches_and_admits_unknown_ones():
    samples, truth = with_strangers(20)
    run = glitchclust.classify(snippets=samples, catalog=demo_run(), **QUICK)
    expected = ["unknown" if label == "paired_doves" else name_of(demo_run(), TRUTH, label) for label in truth]
    assert np.mean(by_snippet(run) == expected) >= 0.97
    assert np.mean(by_snippet(run)[truth == "paired_doves"] == "unknown") >= 0.9
    assert "noise" not in by_snippet(run)[by_snippet(run, "log_evidence") > 10]
    assert run.sampling is None


def test_an_incompatible_catalogue_is_refused():
    with pytest.raises(GlitchclustError, match="signal.sample_rate = 4096, but this run has 2048"):
        cluster(simulated("demo", 300)[0], catalog=demo_run(), signal={"sample_rate": 2048})


@pytest.mark.parametrize("names", [{"F99": "x"}, {"F1": "Noise"}, {"noise": "x"}, {"F1": ""}, {"F1": "a\nb"}])
def test_bad_names_are_refused(names):
    with pytest.raises(GlitchclustError):
        glitchclust.label(demo_run(), names)


def test_recut_goes_finer_and_coarser_and_back():
    run = demo_run()
    families = len(run.family_sizes)
    finer, coarser = glitchclust.recut(run, families=families + 1), glitchclust.recut(run, families=2)
    assert len(finer.family_sizes) == families + 1
    assert len(coarser.family_sizes) == 2
    for fine, coarse in ((finer, run), (run, coarser)):
        assert fine.assignments.assign(coarse=coarse.cluster).groupby("cluster").coarse.nunique().max() == 1
    assert misplaced(glitchclust.recut(coarser, valley=run.config.model.valley), by_snippet(run)) == 0
    with pytest.raises(GlitchclustError, match="cannot be cut into 1000"):
        glitchclust.recut(run, families=1000)


def test_a_merge_made_on_a_small_run_holds_on_later_ones():
    samples, truth = simulated("demo", 100, seed=5)
    first, pair = cluster(samples), ["scattered_light", "air_compressor"]
    catalog = glitchclust.label(first, dict.fromkeys(set(by_snippet(first)[np.isin(truth, pair)]) - {"noise"}, "low"))
    without_one = simulated("demo", 100, seed=6, only=("blip", "air_compressor"))[0]
    samples, truth = simulated("demo", 300, seed=7)
    names = by_snippet(cluster(samples, catalog=cluster(without_one, catalog=catalog)))
    assert min(np.mean(names[truth == label] == "low") for label in pair) > 0.9
