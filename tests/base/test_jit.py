import importlib.util

import numpy as np

SOURCE = """
from glitchclust.base.jit import kernel

@kernel
def first(values):
    return values[0]
"""


def fresh_kernel(path):
    spec = importlib.util.spec_from_file_location(__name__, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.first.py_func.__module__ = "builtins"  # numba looks the module up as it loads
    return module.first


def test_processes_that_compile_at_once_do_not_write_over_each_others_code(tmp_path):
    (path := tmp_path / "kernels.py").write_text(SOURCE)
    fresh_kernel(path)(np.ones(1))
    (index,) = tmp_path.rglob("*.nbi")
    written = index.read_bytes()
    index.unlink()  # the second process read the index before the first wrote it
    fresh_kernel(path)(np.ones(1, np.int8))
    index.write_bytes(written)
    later = fresh_kernel(path)
    assert later(np.array([2.5])) == 2.5
    assert later.signatures[0][0].dtype.name == "float64" and later.stats.cache_hits
