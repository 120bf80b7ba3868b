"""The format of results.h5: its schema, the forms that it is written in, and the upgrades of older files."""
