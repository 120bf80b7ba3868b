"""From inputs to measured glitches."""
