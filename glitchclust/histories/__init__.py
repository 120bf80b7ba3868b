"""The history of a chain of runs: which families are the same, their rates, and when these changed."""
