"""The history of a series of runs: which families are the same, their figures, and the news of each run."""
