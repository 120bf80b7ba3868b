"""Plots and the report page, drawn from a run."""
