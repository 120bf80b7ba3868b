"""Plots and the report page, drawn from a run."""


def write_report(run, folder):
    pass
