import re
from pathlib import Path

import matplotlib.pyplot as plt

import glitchclust


def test_the_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    plt.close("all")
    assert "blip" in glitchclust.load("first").prototypes
    assert Path("overview.pdf").stat().st_size > 0
