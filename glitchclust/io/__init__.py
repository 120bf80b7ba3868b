"""Files in and out. Only this package touches gwpy and h5py."""
