"""How the examples are stored."""

from glitchclust.families.supervision import Supervision
from glitchclust.runs.stored.forms import ARRAY, TABLE, record, stored_as
from glitchclust.runs.stored.nodes import Node

SUPERVISION = record(
    Supervision,
    examples=TABLE,
    found=ARRAY,
    found_probability=ARRAY,
    references_found=ARRAY,
    references_firmness=stored_as("references_hold", ARRAY),
    firmness=stored_as("hold", ARRAY),
)


def upgrade_from_2(file: Node) -> None:
    """What the examples replaced was not kept, so what they left stands in for it."""
    if "lesson" in file:
        supervision = file["lesson"]
        examples = TABLE.restored(supervision["examples"])
        supervision["examples"] = TABLE.stored(examples.assign(given_label=examples["label"], alone=False))
        supervision["found_probability"] = file["probability"]
        supervision["references_hold"] = file["inherited"]["hold"]
