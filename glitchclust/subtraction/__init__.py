"""Strain without chosen glitches."""
