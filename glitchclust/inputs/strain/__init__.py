"""Strain in HDF5 and GWF files."""
