"""Moved to daily_runs.py."""

from daily_runs import STORED, day, days, evenly, model, written  # noqa: F401
