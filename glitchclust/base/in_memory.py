"""Inputs that were given as Python objects, where others are files."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from glitchclust.base.errors import GlitchclustError

IN_MEMORY = "<in memory>"


class InMemory:
    """Stands for the object in a config. Saving or pickling the config keeps only the fact that there was one."""

    def __init__(self, held: Any = None) -> None:
        self.held = held

    def __eq__(self, other: object) -> bool:
        """The same object, as far as is known: a config equals its saved form."""
        return isinstance(other, InMemory) and (self.held is other.held or self.held is None or other.held is None)

    def __hash__(self) -> int:
        return hash(IN_MEMORY)

    def __repr__(self) -> str:
        return IN_MEMORY

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return InMemory, ()

    def get(self, setting: str) -> Any:
        if self.held is None:
            raise GlitchclustError(f"`{setting}` was given in memory, and is not saved with a run: give it again")
        return self.held


Input = Path | InMemory


def as_inputs(given: Any) -> tuple[Input, ...]:
    """Paths, or a list that has some, one by one; anything else is one object in memory."""
    given = list(given) if isinstance(given, Iterator | set) else given
    # An empty SegmentList is a list too, but it selects nothing, where [] leaves the setting unset.
    if type(given) in (list, tuple) and (not given or any(map(_is_input, given))):
        return tuple(map(_as_input, given))
    return (_as_input(given),)


def _is_input(given: Any) -> bool:
    return isinstance(given, str | os.PathLike | InMemory)


def _as_input(given: Any) -> Input:
    if isinstance(given, InMemory):
        return given
    return Path(given) if _is_input(given) else InMemory(given)
