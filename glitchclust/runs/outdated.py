"""What was made from a run, within its folder, outlives any change to the run. It is marked if it no longer holds."""

import hashlib
import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from glitchclust.base.csv_out import write_csv
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import listing
from glitchclust.base.folder_record import Basis, Record, read_record
from glitchclust.base.folder_swap import KEPT, unused_kept_folder
from glitchclust.base.folders import OUTDATED, amended, kind_of
from glitchclust.runs.run import Run
from glitchclust.runs.store import RESULTS, load

log = logging.getLogger(__name__)

_GLITCHES = ""  # the key of all the run's glitches in a basis; no family has this name
_FORECASTS = "plots/forecast-*.png"
_SIMULATION = "truth.csv"


def basis(run: Run, families: Iterable[str] | None = None) -> Basis:
    """What an output of these families, or of all, rests on: the run's glitches, and each family's name and members."""
    times = run.glitches["gps_time"].astype("<f8")
    rows = dict.fromkeys(run.clusters["name"], np.empty(0, int)) | run.assignments.groupby("cluster").indices
    members = {_GLITCHES: times} | {name: times[own] for name, own in rows.items()}
    wanted = set(members if families is None else [_GLITCHES, *families])
    keys = sorted(wanted if wanted <= members.keys() else members)
    return {key: hashlib.sha256(members[key].tobytes()).hexdigest()[:16] for key in keys}


def veto_basis(run: Run) -> Basis:
    """What exported flags also rest on: that each of their channels is still a witness."""
    vetoes = run.witnesses.vetoes if run.witnesses else {}
    return {f"the witness {channel}": "" for own in vetoes.values() for channel in own}


def keep_outputs(folder: Path, run: Run, scratch: Path) -> None:
    """Call while `run` is staged in `scratch`, to take the place of the one in `folder`."""
    if not (folder / RESULTS).is_file():
        return
    outputs = dict(_outputs_within(folder))
    record = read_record(folder) or Record("", {})
    forecasts = [name for name in record.files if Path(name).match(_FORECASTS) and record.vouches_for(folder, name)]
    may_lose_witnesses = not run.witnesses and any(name.startswith("witness") for name in record.files)
    if not (outputs or forecasts or may_lose_witnesses):
        return
    try:
        earlier = load(folder)
    except GlitchclustError:  # a damaged run is being replaced
        earlier = None
    before = basis(earlier) | veto_basis(earlier) if earlier else {}
    after = basis(run) | veto_basis(run)
    for path, own in outputs.items():
        _review(path, own, before, after)
    has_same_sizes = earlier is not None and sorted(earlier.family_sizes) == sorted(run.family_sizes)
    for name in forecasts:
        _carry_forecast(folder / name, scratch / name, has_same_sizes)
    if earlier and earlier.witnesses and not run.witnesses:
        _set_witnesses_aside(earlier.witnesses.files, unused_kept_folder(folder))


def _outputs_within(run_folder: Path) -> Iterator[tuple[Path, Record]]:
    """Other runs and simulations stand alone, with all that is in them."""
    for name, subfolders, _ in os.walk(run_folder):
        folder = Path(name)
        subfolders[:] = [sub for sub in subfolders if sub != KEPT and not sub.startswith(".glitchclust-")]
        kind = kind_of(folder) if folder != run_folder else ""
        if kind in (RESULTS, _SIMULATION):
            subfolders.clear()
        elif kind and (record := read_record(folder)):
            yield folder, record


def _review(folder: Path, record: Record, before: Basis, after: Basis) -> None:
    """Mark an output that the change outdates, and unmark one that it makes true again."""
    is_marked = OUTDATED in record.files
    if record.made_from is None:  # folders of format 2 do not say
        own = [] if is_marked else [before or {_GLITCHES: "unknown"}]
    else:
        own = [one for one in record.made_from if is_marked or not before or one.items() <= before.items()]
    if not own:
        return
    changed = [key for key, members in own[0].items() if after.get(key) != members]
    if bool(changed) == is_marked:
        return
    what = "its glitches" if _GLITCHES in changed else listing(changed)
    with amended(folder, (OUTDATED,), made_from=own[:1]) as scratch:
        if changed:
            _write_note(scratch / OUTDATED, what)
            log.warning("%s: is marked with %s, since the run has changed in %s", folder, OUTDATED, what)


def _carry_forecast(plot: Path, copy: Path, still_holds: bool) -> None:
    copy.parent.mkdir(exist_ok=True)
    shutil.copy2(plot, copy)
    if not still_holds or plot.with_suffix(f".{OUTDATED}").exists():
        _write_note(copy.with_suffix(f".{OUTDATED}"), "the sizes of its families")


def _set_witnesses_aside(tables: dict[str, pd.DataFrame], folder: Path) -> None:
    folder.mkdir(parents=True)
    for name, table in tables.items():
        write_csv(table, folder / name)
    _write_note(folder / OUTDATED, "its glitches and families")
    log.warning("%s: holds the witnesses of the run that was replaced", folder)


def _write_note(path: Path, what: str) -> None:
    path.write_text(f"Since this was made, the run has changed in {what}. Make it again.\n", encoding="utf-8")
