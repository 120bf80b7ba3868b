import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import glitchclust

PART = """
from glitchclust.base.jit import inner

@inner
def factor():
    return {}
"""
WHOLE = """
from glitchclust.base.jit import kernel
from glitchclust.part import factor

@kernel
def first(values):
    return values[0] * factor()
"""
CALL = "import numpy; from glitchclust.whole import first; print(first(numpy.array([2.5]).astype('{}')))"


@pytest.fixture
def install(tmp_path):
    """A copy of the package's base, with a kernel that uses a function of another file."""
    package = tmp_path / "glitchclust"
    shutil.copytree(
        Path(glitchclust.__file__).parent / "base", package / "base", ignore=shutil.ignore_patterns("*.pyc")
    )
    (package / "__init__.py").touch()
    (package / "part.py").write_text(PART.format(2))
    (package / "whole.py").write_text(WHOLE)
    return tmp_path


def start(install, dtype="f8", **environment):
    environment = {"HOME": str(install), "TMPDIR": str(install), "PYTHONDONTWRITEBYTECODE": "1"} | environment
    line = [sys.executable, "-c", CALL.format(dtype)]
    return subprocess.Popen(line, cwd=install, env=environment, stdout=subprocess.PIPE, text=True)


def answer(process):
    return float(process.communicate()[0])


def test_an_edit_to_a_function_in_another_file_is_seen(install):
    assert answer(start(install)) == 5
    (install / "glitchclust/part.py").write_text(PART.format(4))
    assert answer(start(install)) == 10


def test_processes_that_compile_at_once_each_keep_their_own_code(install):
    for _ in "compiling", "loading":
        processes = [start(install, dtype) for dtype in ("f8", "i1", "f4")]
        assert list(map(answer, processes)) == [5, 4, 5]
        assert len(list(install.rglob("*.nbc"))) == 3


def test_with_no_writable_home_compiled_code_is_still_kept(install):
    (install / "file").touch()  # a file in the way stops even root from writing there
    assert answer(start(install, HOME=str(install / "file/home"))) == 5
    (code,) = (install / f"glitchclust-{os.geteuid()}").rglob("*.nbc")
    written = code.stat().st_mtime_ns
    assert answer(start(install, HOME=str(install / "file/home"))) == 5
    assert code.stat().st_mtime_ns == written


def test_kernels_run_as_plain_python_without_the_compiler(install):
    assert answer(start(install, NUMBA_DISABLE_JIT="1")) == 5
    assert not list(install.rglob("*.nbc"))
