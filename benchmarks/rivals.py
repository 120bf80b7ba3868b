"""The other methods, each as its users would call it."""

import sys
from functools import cache
from pathlib import Path
from types import ModuleType

import h5py
import numpy as np
from gwpy.timeseries import TimeSeries
from sets import CHALLENGE
from sklearn.cluster import HDBSCAN
from sklearn.mixture import BayesianGaussianMixture


@cache
def peers() -> ModuleType:
    """The challenge's own module of methods."""
    sys.path.append(str(CHALLENGE))
    sys.dont_write_bytecode = True
    return __import__("peers")


def peer_input(folder: Path) -> tuple[np.ndarray, int]:
    with h5py.File(folder / "snippets.h5") as file:
        rate = int(file["waveforms"].attrs["sample_rate"])
        return peers().central_two_seconds(file["waveforms"][:], rate, file["waveforms"].attrs["whitened"]), rate


def qscan_umap(folder: Path) -> np.ndarray:
    """The challenge's best peer, at one of its settings."""
    from umap import UMAP

    images = peers().q_scans(*peer_input(folder))[0]
    embedding = UMAP(n_components=5, min_dist=0, n_neighbors=15, random_state=0).fit_transform(images)
    return HDBSCAN(min_cluster_size=15).fit_predict(embedding)


def bayesian_mixture(features: np.ndarray) -> np.ndarray:
    """With the challenge's settings, on features of unit variance."""
    return BayesianGaussianMixture(n_components=30, max_iter=300, random_state=0).fit_predict(
        features / features.std(0)
    )


def read_strain(path: Path) -> TimeSeries:
    """In double precision, since gwpy's squares of float32 strain underflow."""
    return TimeSeries.read(path, format="hdf5.gwosc").astype(float)


def q_scans(cuts: list[TimeSeries]) -> None:
    for cut in cuts:
        cut.q_transform()


def q_search(stretches: list[TimeSeries]) -> None:
    for stretch in stretches:
        stretch.whiten(2, 1).q_gram(frange=(10, 1290), snrthresh=7.5)
