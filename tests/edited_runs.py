"""Runs with some of their fields changed."""

from dataclasses import fields, replace


def changed(run, **changes):
    """As `dataclasses.replace`, but it also reaches the fields of the run's observation and clustering."""
    parts = {}
    for name in "observation", "clustering":
        part = getattr(run, name)
        own = {field.name: changes.pop(field.name) for field in fields(part) if field.name in changes}
        parts[name] = replace(part, **own)
    return replace(run, **parts, **changes)
