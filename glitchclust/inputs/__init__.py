"""Users' files, read into arrays and tables."""
