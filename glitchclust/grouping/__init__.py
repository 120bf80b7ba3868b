"""From points to groups, and their tree. Knows nothing of glitches."""
