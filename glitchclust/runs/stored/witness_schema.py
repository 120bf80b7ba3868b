"""How the witnesses are stored."""

from glitchclust.runs.stored.forms import ARRAY, TABLE, named, optional, record, single
from glitchclust.runs.stored.nodes import Node
from glitchclust.runs.witnesses import FamilyFindings, Sighting, Witnesses

SIGHTING = record(
    Sighting,
    **dict.fromkeys(["verdict", "note"], single(str)),
    **dict.fromkeys(["lag", "window", "snr_threshold", "p_value"], single(float)),
    **dict.fromkeys(["chance_share", "dead_time", "dead_share"], single(float)),
    **dict.fromkeys(["seen", "covered"], single(int)),
    **dict.fromkeys(["lag_edges", "lag_counts", "vetoes", "known"], ARRAY),
    held_out=optional(ARRAY),
)
FINDINGS = record(FamilyFindings, sightings=named(SIGHTING), causes=TABLE, trends=TABLE)
WITNESSES = record(Witnesses, families=named(FINDINGS), channels=TABLE)


def upgrade_from_2(file: Node) -> None:
    """Make these parts of a file of format 2 look like those of format 3."""
