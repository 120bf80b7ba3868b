import pytest

from glitchclust.base.cores import cores


@pytest.fixture(autouse=True)
def eight_cores(monkeypatch):
    monkeypatch.setattr("glitchclust.base.cores._usable", lambda: 8)
    for name in "OMP_NUM_THREADS", "PYTHON_CPU_COUNT":
        monkeypatch.delenv(name, raising=False)


def test_no_more_cores_are_used_than_there_are():
    assert [cores(asked) for asked in (None, 1, 3, 64)] == [8, 1, 3, 8]


@pytest.mark.parametrize("name", ["OMP_NUM_THREADS", "PYTHON_CPU_COUNT"])
@pytest.mark.parametrize(("text", "expected"), [("3", 3), ("2,1", 2), ("99", 8), ("default", 8), ("0", 8), ("", 8)])
def test_a_batch_systems_limit_is_the_default_but_workers_overrides_it(monkeypatch, name, text, expected):
    monkeypatch.setenv(name, text)
    assert (cores(), cores(5)) == (expected, 5)
