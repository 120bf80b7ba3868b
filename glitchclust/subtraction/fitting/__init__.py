"""What belongs to a glitch in whitened data, and what is something else."""
