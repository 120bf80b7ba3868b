"""Findings of format 2 open whole."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

import glitchclust
from glitchclust.runs.stored.forms import TABLE, Form, named
from glitchclust.runs.stored.nodes import write_nodes

FORMAT_2 = Path(__file__).parents[1] / "stored" / "format-2"
NUMBERS = {"lag": -0.1, "window": 0.25, "snr_threshold": 8.0, "p_value": 1e-9, "chance_share": 0.01, "seen": 4}
SIGHTING = NUMBERS | {"verdict": "witness", "note": "", "covered": 5, "dead_time": 1.0, "dead_share": 0.01}
ARRAYS = {"lag_edges": np.arange(3.0), "lag_counts": np.ones(2), "vetoes": [[1.0, 2]], "known": [[0.0, 100]]}
CAUSE = {"channel": "L1:A", "other_channel": "L1:B", "only": 3, "other_only": 2, "both": 0, "feature": "snr"}
CAUSE |= {"median": 9.0, "other_median": 20.0, "p_value": 0.001}
TREND = {"channel": "L1:WIND", "related": True, "correlation": 0.5, "p_value": 0.01, "bins": 200}
TREND |= {"independent_bins": 50.0, "bin_seconds": 300.0}
CHANNELS = {
    "channel": ["L1:A", "L1:WIND"],
    "kind": ["triggers", "trend"],
    "count": 9,
    "covered_time": 9.0,
    "problem": "",
}


def test_every_table_and_veto_opens_and_is_saved_again(tmp_path):
    name = glitchclust.load(FORMAT_2).clusters["name"][0]
    by_name = named(Form(dict, dict)).stored
    family = {
        "sightings": by_name({"L1:A": SIGHTING | {key: np.array(value) for key, value in ARRAYS.items()}}),
        "causes": TABLE.stored(pd.DataFrame([CAUSE])),
        "trends": TABLE.stored(pd.DataFrame([TREND])),
    }
    stored = {"families": by_name({name: family}), "channels": TABLE.stored(pd.DataFrame(CHANNELS))}
    with h5py.File(shutil.copy(FORMAT_2 / "results.h5", tmp_path), "r+") as file:
        write_nodes(file, {"witnesses": stored})
    glitchclust.save(glitchclust.load(tmp_path), tmp_path / "again")
    found = glitchclust.load(tmp_path / "again").witnesses
    for table, row in (found.table, SIGHTING), (found.causes, CAUSE), (found.trends, TREND):
        assert table[["family", *row]].to_dict("records") == [{"family": name} | row]
    assert found.channels.to_dict("list") == pd.DataFrame(CHANNELS).to_dict("list")
    veto = found.vetoes[name]["L1:A"]
    assert veto.active.tolist() == ARRAYS["vetoes"] and np.isnan(veto.held_out_figures(np.ones(1)).efficiency)
    assert "Its rate follows L1:WIND" in (tmp_path / "again/report.html").read_text()
