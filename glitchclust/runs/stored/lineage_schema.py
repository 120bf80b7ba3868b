"""How the past of a series of runs is stored."""

from glitchclust.families.lineage import Lineage
from glitchclust.families.recent import Recent
from glitchclust.runs.stored.forms import ARRAY, TABLE, record, single
from glitchclust.runs.stored.nodes import Node

RECENT = record(Recent, spans=ARRAY, seconds=ARRAY, parts=ARRAY, counts=ARRAY)
LINEAGE = record(Lineage, identity=single(int), parts=TABLE, part=ARRAY)


def upgrade_from_2(file: Node) -> None:
    """Make these parts of a file of format 2 look like those of format 3."""
