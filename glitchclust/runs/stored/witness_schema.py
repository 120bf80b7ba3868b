"""How the witnesses are stored."""

import json
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.runs.stored.forms import ARRAY, TABLE, TEXT, Form, named, optional, record, single
from glitchclust.runs.stored.nodes import Node
from glitchclust.runs.witness_searches import (
    CAUSE_COLUMNS,
    TREND,
    TREND_COLUMNS,
    Arch,
    AuxSearch,
    Coincidence,
    Dependence,
    Fringe,
    MotionSearch,
    TrendSearch,
)
from glitchclust.runs.witnesses import Witnesses, members_by_family


def _listed(form: Form) -> Form:
    by_number = named(form)
    return Form(
        lambda values: by_number.stored({str(number): value for number, value in enumerate(values)}),
        lambda node: list(by_number.restored(node).values()),
    )


_MEMBERS = named(ARRAY)
_NAMES = Form(lambda names: TEXT.stored(json.dumps(names)), lambda text: json.loads(TEXT.restored(text)))
_FINDING = {"family": single(str), "channel": single(str), "rows": ARRAY, "changed": single(int)}
_SEARCH = {"members": _MEMBERS, "channels": TABLE}
_COINCIDENCE_2 = {
    **dict.fromkeys(["verdict", "note"], single(str)),
    **dict.fromkeys(["lag", "window", "snr_threshold", "p_value"], single(float)),
    **dict.fromkeys(["chance_share", "dead_time", "dead_share"], single(float)),
    **dict.fromkeys(["seen", "covered"], single(int)),
    **dict.fromkeys(["lag_edges", "lag_counts", "vetoes", "known"], ARRAY),
}

COINCIDENCE = record(
    Coincidence,
    **_FINDING,
    **_COINCIDENCE_2,
    **dict.fromkeys(["held_out_efficiency", "held_out_dead_share"], single(float)),
    held_out=optional(ARRAY),
)
DEPENDENCE = record(
    Dependence,
    **_FINDING,
    unit=single(str),
    **dict.fromkeys(["edges", "rates", "ranges", "values", "frequencies"], ARRAY),
)
ARCH = record(Arch, time=single(float), **dict.fromkeys(["view", "levels", "offsets", "fringe"], ARRAY))
FRINGE = record(
    Fringe,
    **_FINDING,
    **dict.fromkeys(["harmonic", "covered"], single(int)),
    **dict.fromkeys(["scale", "tolerance", "p_value", "chance_share"], single(float)),
    **dict.fromkeys(["predicted", "observed"], ARRAY),
    note=single(str),
    arches=_listed(ARCH),
)
WITNESSES = record(
    Witnesses,
    members=_MEMBERS,
    unsafe=_NAMES,
    aux=optional(record(AuxSearch, **_SEARCH, coincidences=_listed(COINCIDENCE), causes=TABLE)),
    slow=optional(record(TrendSearch, **_SEARCH, trends=TABLE, dependences=_listed(DEPENDENCE))),
    motion=optional(record(MotionSearch, **_SEARCH, fringes=_listed(FRINGE))),
)


def upgrade_from_2(file: Node) -> None:
    """Make these parts of a file of format 2 look like those of format 3."""
    if "witnesses" in file:
        stored = file["witnesses"]
        file["witnesses"] = lambda: _without_none(WITNESSES.stored(_witnesses_of_2(stored, file["cluster"])))


def _witnesses_of_2(stored: Node, cluster: np.ndarray) -> Witnesses:
    """Format 2 kept findings by family, and only for as long as its members stayed the same."""
    members = members_by_family(cluster)
    families = named(Form(dict, lambda node: node)).restored(stored["families"])
    searched = {name: members[name] for name in families}
    fields = Form(dict, lambda node: {name: form.restored(node[name]) for name, form in _COINCIDENCE_2.items()})
    unmeasured: dict[str, Any] = {"held_out": None, "held_out_efficiency": np.nan, "held_out_dead_share": np.nan}
    coincidences = [
        Coincidence(name, channel, members[name], **own, **unmeasured)
        for name, family in families.items()
        for channel, own in named(fields).restored(family["sightings"]).items()
    ]

    def joined(table: str, columns: list[str], **blanks: Any) -> pd.DataFrame:
        own = {name: TABLE.restored(family[table]).to_dict("records") for name, family in families.items()}
        return pd.DataFrame([{"family": name} | blanks | row for name in own for row in own[name]], columns=columns)

    trends = joined("trends", TREND_COLUMNS, shape="", comes_at="", frequency_related=False, frequency_shape="")
    channels = TABLE.restored(stored["channels"])
    is_slow = channels["kind"] == TREND
    aux = AuxSearch(searched, channels[~is_slow], coincidences, joined("causes", CAUSE_COLUMNS))
    slow = TrendSearch(searched, channels[is_slow], trends, [])
    return Witnesses(members, [], None if is_slow.all() else aux, slow if is_slow.any() else None)


def _without_none(entries: dict[str, Any]) -> dict[str, Any]:
    """As they would be read back from a file."""
    kept = {name: value for name, value in entries.items() if value is not None}
    return {name: _without_none(value) if isinstance(value, dict) else value for name, value in kept.items()}
