"""Commands that hand a run to other tools."""
