import subprocess
import sys

import pytest
from injected_strain import RATE, assert_same, observed, strain
from strain_files import write_gwosc

from glitchclust.observe import workers

SCRIPT = """
from glitchclust.config.parsing import make_config
from glitchclust.observe import workers
from glitchclust.observe.observation import observe

print("started")
workers._BATCH = 2
observe(make_config(strain="{files}", cache="{cache}", workers=6, signal={{"sample_rate": {rate}}}))
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strain")
    for start in range(0, 5000, 1000):
        write_gwosc(folder, start, start + 16, RATE, samples=strain(16, [(8, 30)], start))
    return folder


def test_processes_store_the_result_of_threads_and_do_not_run_the_script_again(files, tmp_path, monkeypatch):
    expected = observed(strain=files)
    (script := tmp_path / "script.py").write_text(SCRIPT.format(files=files, cache=tmp_path / "cache", rate=RATE))
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("started\n", "")
    monkeypatch.delattr(workers, "_perform")
    assert_same(observed(strain=files, cache=tmp_path / "cache"), expected)


@pytest.mark.parametrize(
    ("count", "pieces", "shared"), [(2, 1000, None), (32, 40, None), (32, 100, (4, 8)), (32, 1000, (11, 3))]
)
def test_only_many_workers_with_much_work_get_processes(count, pieces, shared, monkeypatch):
    calls = []
    monkeypatch.setattr(workers, "_in_processes", lambda *given: calls.append(given[2:]))
    workers._perform(dict.fromkeys(range(pieces)), None, workers.Config(workers=count))
    assert calls == [shared] * bool(shared)
