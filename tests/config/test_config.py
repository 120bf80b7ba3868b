from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from injected_strain import command

from glitchclust.base.errors import GlitchclustError
from glitchclust.config.parsing import MAX_BYTES, config_from_yaml, config_to_yaml, make_config
from glitchclust.config.sections import BatchConfig, Config, ModelConfig


def load(folder, text, **options):
    (folder / "job.yaml").write_text(text, encoding="utf-8")
    return make_config(folder / "job.yaml", **options)


def test_the_printed_defaults_are_the_defaults(tmp_path):
    assert load(tmp_path, command("config").stdout) == load(tmp_path, "") == Config()


def test_options_override_the_file_key_by_key(tmp_path):
    config = load(tmp_path, "seed: 1\nworkers: 3\nmodel: {discount: 0.5, prior: mfm}", seed="2", model={"prior": "bic"})
    assert config == Config(seed=2, workers=3, model=ModelConfig(discount=0.5, prior="bic"))


def test_paths_are_relative_to_where_they_were_written(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/user")
    config = load(tmp_path, "strain: [a/*.gwf, /b, ~/c]", out="run")
    assert (config.strain, config.out) == ((tmp_path / "a/*.gwf", Path("/b"), Path("/home/user/c")), Path.cwd() / "run")


def test_values_that_yaml_alone_misreads(tmp_path):
    config = load(tmp_path, "\ufeffstart: 2015-09-14 09:50:45\nchannel: 010\nquality: NO\nmodel: {concentration: 1e-3}")
    assert config == Config(start=1126259462, channel="010", quality=("NO",), model=ModelConfig(concentration=0.001))


@given(st.floats(0, 2e9), st.lists(st.text(st.characters(codec="utf-8"), min_size=1), max_size=3), st.integers(0))
def test_a_written_config_reads_back(start, texts, seed):
    paths = tuple(Path("/data") / text for text in texts if not text.startswith("/"))
    config = Config(strain=paths, start=start, seed=seed, batch=BatchConfig(directives=tuple(texts)))
    assert config_from_yaml(config_to_yaml(config)) == config


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("trigers: a.csv", "job.yaml: unknown setting 'trigers'; did you mean 'triggers'?"),
        ("min-snr: 8", "did you mean 'min_snr'?"),
        ("sweeps: 100", "did you mean 'sampler.sweeps'?"),
        ("model: {likelyhood: templates}", "'model.likelyhood'; did you mean 'model.likelihood'?"),
        ("model: {likelihood: gauss}", "must be one of families, templates, not 'gauss'"),
        ("model: templates", "model must be a list of `key: value` lines"),
        ("seed: 1.5", "seed must be a whole number"),
        ("min_snr: nan", "min_snr must be a number from 0"),
        ("sampler: {chains: 1}", "sampler.chains must be a whole number from 2 to"),
        ("keep_injections: 2", "must be true or false"),
        ("out: [a, b]", "out must be a single value"),
        ("min_snr: 9\nmax_snr: 8", "min_snr (9.0) must be less than max_snr (8.0)"),
        ("scheduler: a\nbatch: {system: slurm}", "not both"),
        ("seed: 1\nseed: 2", "line 2: 'seed' is given twice"),
        ("seed: [1", "not valid YAML"),
        ("seed: !!python/object/apply:os.getpid []", "tags are not allowed"),
        pytest.param("strain: " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * (MAX_BYTES + 1), "at most 1,000,000 bytes", id="long"),
    ],
)
def test_refusals(tmp_path, text, cause):
    with pytest.raises(GlitchclustError) as refused:
        load(tmp_path, text)
    assert cause in str(refused.value) and "\n" not in str(refused.value)


@pytest.mark.parametrize("time", [20190402, "20190402", "2019040215", "20190402153000"])
def test_a_date_without_dashes_is_not_taken_for_gps(time):
    with pytest.raises(GlitchclustError, match="start: .* ambiguous: write 2019-04-02"):
        make_config(start=time)
    assert make_config(start="20190402.0", end=1238198418).start == 20190402


def test_values_as_people_write_them(tmp_path):
    config = load(tmp_path, "keep_injections: Yes\nmin_snr: .5\nseed: 010\nsignal: {sample_rate: '2048'}")
    assert (config.keep_injections, config.min_snr, config.seed, config.signal.sample_rate) == (True, 0.5, 10, 2048)
