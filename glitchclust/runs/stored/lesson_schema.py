"""How the examples are stored."""

from glitchclust.families.lesson import Lesson
from glitchclust.runs.stored.forms import ARRAY, TABLE, record
from glitchclust.runs.stored.nodes import Node

LESSON = record(
    Lesson,
    examples=TABLE,
    found=ARRAY,
    found_probability=ARRAY,
    references_found=ARRAY,
    references_hold=ARRAY,
    hold=ARRAY,
)


def upgrade_from_2(file: Node) -> None:
    """What the examples replaced was not kept, so what they left stands in for it."""
    if "lesson" in file:
        lesson = file["lesson"]
        examples = TABLE.restored(lesson["examples"])
        lesson["examples"] = TABLE.stored(examples.assign(given_label=examples["label"], alone=False))
        lesson["found_probability"] = file["probability"]
        lesson["references_hold"] = file["inherited"]["hold"]
