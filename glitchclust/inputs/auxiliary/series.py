"""Files of time series, which may hold many channels each."""

from pathlib import Path

from glitchclust.base.files import HDF5_SUFFIXES
from glitchclust.inputs.strain import gwf, hdf5


def series_channels(path: Path) -> list[str]:
    """The channels whose time series a file holds; none if it is a table."""
    suffix = path.suffix.lower()
    found = gwf.channels(path) if suffix == ".gwf" else hdf5.channels(path) if suffix in HDF5_SUFFIXES else []
    return [channel.name for channel in found]
