"""How the examples are stored."""

from glitchclust.families.lesson import Lesson
from glitchclust.runs.stored.forms import ARRAY, TABLE, record
from glitchclust.runs.stored.nodes import Node

LESSON = record(Lesson, examples=TABLE, found=ARRAY, references_found=ARRAY, hold=ARRAY)


def upgrade_from_2(file: Node) -> None:
    """Make these parts of a file of format 2 look like those of format 3."""
