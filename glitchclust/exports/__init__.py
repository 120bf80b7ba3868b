"""Triggers, vetoes and prototypes for other tools."""
