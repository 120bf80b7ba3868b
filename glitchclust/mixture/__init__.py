"""Collapsed Gaussian mixtures on feature vectors."""
