"""Glitches and strain with known answers."""
