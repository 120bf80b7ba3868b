"""One glitch: what was recorded, which family it is of, what lies beside it, and its likes."""
