import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from edited_runs import changed
from report_runs import QUICK, START, awkward_run, snippets, untimed_run, with_clusters, with_times

import glitchclust
from glitchclust.cli import main
from glitchclust.report import wording, write_report


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / "run"
    glitchclust.save(awkward_run(), folder)
    return folder


def test_each_family_has_its_own_plot_within_the_folder(saved):
    plots = {name: data for name, data in files(saved.parent).items() if name.endswith(".png")}
    families = ["01-_x", "02-_x_", "03-_a", "04-_a", "05-_b_x", "06-_script_"]
    stems = ["glitchgram", "rates", "features", "traces", *(f"family-{stem}" for stem in families)]
    assert plots.keys() == {f"run/plots/{stem}.png" for stem in stems}
    assert len(set(plots.values())) == len(plots)


def test_plot_restores_the_same_files_and_keeps_the_user_s(saved):
    (saved / "plots/family-09-photo.png").write_text("mine")
    before = files(saved)
    (saved / "report.html").unlink()
    write_report(with_clusters(awkward_run(), ["renamed"] * 90), saved)
    assert CliRunner().invoke(main, ["plot", str(saved)]).exit_code == 0
    assert files(saved) == before
    (saved / "plots/family-09-photo.png").unlink()


def test_the_report_is_written_without_matplotlib(saved):
    script = (
        "import sys, glitchclust, glitchclust.report as r; r.write_report(glitchclust.load(sys.argv[1]), sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", f"{script}; assert 'matplotlib' not in sys.modules", saved], check=True)


def test_a_full_disk_leaves_the_old_report(saved, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("glitchclust.report.writing.write_chart", fail)
    before = files(saved)
    with pytest.raises(glitchclust.GlitchclustError, match="No space"):
        write_report(with_clusters(untimed_run(), ["other"] * 90), saved)
    assert files(saved) == before


def test_forecast_prints_the_summary_and_names_its_plot(saved):
    result = CliRunner().invoke(main, ["forecast", str(saved), "--glitches", "500"])
    path = saved / "plots/forecast-500.png"
    assert result.output == f"{awkward_run().forecast(500).summary()}\nThe plot is {path}.\n"
    assert path.read_bytes().startswith(b"\x89PNG")
    path.unlink()


@pytest.mark.parametrize("command", [["plot"], ["forecast", "--glitches", "5"]])
def test_a_folder_that_is_no_run_is_refused_and_left_empty(tmp_path, command):
    result = CliRunner().invoke(main, [*command, str(tmp_path)])
    assert result.exit_code == 1
    assert "is not a run folder" in result.output
    assert not list(tmp_path.iterdir())


def emptied(run):
    rows = np.zeros(0, int)
    per_glitch = {name: getattr(run, name)[rows] for name in ("probability", "component")}
    run = changed(run, glitches=run.glitches.take(rows), triggers=run.triggers[:0], sampling=None, **per_glitch)
    return with_times(with_clusters(run, []), np.zeros(0), [START, START + 32])


def one_glitch():
    samples, truth = snippets()
    return with_times(glitchclust.run(snippets=samples[[truth["snr"].argmax()]], **QUICK), np.array([START + 0.5]))


def classified():
    run = glitchclust.classify(snippets=snippets()[0][:6], catalog=untimed_run(), **QUICK)
    return with_clusters(run, ["F1"] * 4 + ["unknown"] * 2)


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize(
    ("make", "phrases", "plots"),
    [
        (lambda: emptied(untimed_run()), ["No glitch families", "32 s live", "there were no glitches"], ""),
        (
            one_glitch,
            ["1 glitch in 1 family", "the live time is unknown", "No catalogue was given"],
            "family-01-F1 features glitchgram rates traces",
        ),
        (
            lambda: with_clusters(untimed_run(), ["noise"] * 90),
            ["90 triggers were only noise", "without times"],
            "traces",
        ),
        (classified, ["2 glitches fit no known family", "Nothing was sampled", "Not seen"], "family-01-F1 features"),
        (
            lambda: with_clusters(
                glitchclust.run(snippets=snippets()[0][:20], model={"prior": "bic"}, **QUICK), ["F1"] * 20
            ),
            ["BIC chose"],
            "family-01-F1 features",
        ),
    ],
    ids=["empty", "one glitch", "only noise", "classified", "bic"],
)
def test_unusual_runs(tmp_path, make, phrases, plots):
    write_report(make(), tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert [phrase for phrase in phrases if phrase not in page] == []
    assert "<em>new</em>" not in page
    assert sorted(path.stem for path in tmp_path.glob("plots/*")) == plots.split()


@pytest.mark.parametrize(("converged", "phrase"), [(True, "agree on the families all the same"), (False, "differ too")])
def test_a_high_rhat_is_explained_by_whether_the_families_agree(converged, phrase):
    run = untimed_run()
    sampling = replace(run.sampling, converged=converged, rhat={"components": 1.4, "discount": 1.0})
    explanation = wording.convergence(changed(run, sampling=sampling))[-1]
    assert "in: components." in explanation
    assert phrase in explanation
