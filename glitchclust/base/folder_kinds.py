"""The file by which each kind of output folder is known."""

EXPORT = "families.csv"
SUBTRACTION = "residuals.csv"
EVALUATION = "scores.csv"
SIMULATION = "truth.csv"
