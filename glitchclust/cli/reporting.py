"""Commands that draw a run."""
