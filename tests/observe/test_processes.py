import subprocess
import sys

import pytest
from injected_strain import RATE, assert_same, observed, strain
from strain_files import write_gwosc

from glitchclust.observe import workers

SCRIPT = """
import threading
from glitchclust.base import cores
from glitchclust.config.parsing import make_config
from glitchclust.observe.observation import observe

print("started")
cores._usable = lambda: 6
if {threaded}:
    threading.Thread(target=threading.Event().wait, daemon=True).start()
observe(make_config(strain="{files}", cache="{cache}", workers=6, signal={{"sample_rate": {rate}}}))
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strain")
    for start in range(0, 5000, 1000):
        write_gwosc(folder, start, start + 16, RATE, samples=strain(16, [(8, 30)], start))
    return folder


@pytest.mark.parametrize("threaded", [False, True])
def test_processes_store_the_same_result_and_run_the_script_once(files, tmp_path, monkeypatch, threaded):
    expected = observed(strain=files)
    text = SCRIPT.format(files=files, cache=tmp_path / "cache", rate=RATE, threaded=threaded)
    (script := tmp_path / "script.py").write_text(text)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("started\n", "")
    monkeypatch.delattr(workers, "_perform")
    assert_same(observed(strain=files, cache=tmp_path / "cache"), expected)
