"""Sort gravitational-wave detector glitches into families, without labels."""

__version__ = "0.1.0"
