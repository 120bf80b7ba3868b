"""The search from end to end: the glitches, the channels, and where the findings go."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from glitchclust.base.csv_out import write_csv
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import listing
from glitchclust.base.folders import amended, check_target, check_writable, locked, staged
from glitchclust.exports.witness_vetoes import write_witness_vetoes
from glitchclust.inputs.auxiliary.archive import Wanted
from glitchclust.inputs.auxiliary.channel_lists import Names, chosen_patterns, unsafe_patterns
from glitchclust.inputs.auxiliary.names import ChannelSet
from glitchclust.inputs.auxiliary.units import wavelength_in_microns
from glitchclust.inputs.tables.segments import read_segments
from glitchclust.report.witness_page import write_witness_page
from glitchclust.report.writing import write_page
from glitchclust.runs.outdated import basis, keep_outputs
from glitchclust.runs.run import Run
from glitchclust.runs.store import RESULTS, load, write_run
from glitchclust.runs.witness_searches import TRIGGERS, WITNESS
from glitchclust.runs.witnesses import TABLE, Witnesses
from glitchclust.witnesses.channel_log import ChannelLog
from glitchclust.witnesses.channels import read_channels
from glitchclust.witnesses.coincidences import search_aux
from glitchclust.witnesses.echoes import echoes_by_name
from glitchclust.witnesses.fringes import search_motion
from glitchclust.witnesses.targets import Targets, of_run, of_table
from glitchclust.witnesses.trends import search_trends

log = logging.getLogger(__name__)


def witness(
    run: Any,
    aux: Any = (),
    *,
    trends: Any = (),
    motion: Any = (),
    channels: Names | None = None,
    unsafe: Names | None = None,
    wavelength: Any = 1064,
    out: str | Path | None = None,
    segments: Any = None,
    column: str | None = None,
    detector: str = "",
    workers: int | None = None,
    overwrite: bool = False,
) -> Witnesses:
    """Find the auxiliary channels that see each family, the slow ones that it follows, and the optics that scatter.

    run: a run folder, which gains the findings unless `out` is given; a Run; or a table of glitches.
    aux: auxiliary triggers or time series: files, folders, globs or caches; or tables or gwpy's series in memory.
    trends: the same, of slow channels.
    motion: the same, of time series of optics' positions or velocities.
    channels: names, globs or files that list them; only these channels are read.
    unsafe: a file that lists the channels that may only be echoes; or a list of their names or globs.
    wavelength: the laser's, in nanometres.
    out: a folder of their own for the findings, their page and the witnesses' vetoes.
    segments: the live time, where the run or the table does not know it.
    column, detector: a table's column of labels, and the detector whose rows are wanted.
    workers: cores that search time series; None uses all.
    overwrite: replace earlier findings in `out`.
    """
    chosen, chosen_unsafe = chosen_patterns(channels or ())
    request = _Request(
        aux=_unless_empty(aux),
        trends=_unless_empty(trends),
        motion=_unless_empty(motion),
        channels=chosen,
        unsafe=None if unsafe is None else unsafe_patterns(unsafe),
        chosen_unsafe=chosen_unsafe,
        wavelength=wavelength,
        workers=workers,
    )
    live = None if segments is None else read_segments(segments)
    folder = run_folder_of(run)
    out = None if out is None else Path(out).expanduser()
    if folder and (out is None or out.resolve() == folder.resolve()):
        check_writable(folder)
        with locked(folder):
            run = load(folder)
            found = _search(of_run(run, live), request, run.witnesses)
            run = replace(run, witnesses=found)
            with amended(folder) as scratch:
                write_run(run, scratch)
                write_page(run, scratch)
                keep_outputs(folder, run, scratch)
        return found
    if out:
        check_target(out, TABLE, overwrite)
    run = load(folder) if folder else run
    targets = of_run(run, live) if isinstance(run, Run) else of_table(run, column, detector, live)
    earlier = targets.run.witnesses if targets.run else None
    found = _search(targets, request, earlier and Witnesses(earlier.members, earlier.unsafe))
    if out:
        _write_apart(found, targets, out, overwrite)
    return found


def run_folder_of(given: Any) -> Path | None:
    """None for a Run, and for a table or a folder of tables."""
    path = Path(given).expanduser() if isinstance(given, str | Path) else None
    return path if path and (path / RESULTS).is_file() else None


@dataclass(frozen=True)
class _Request:
    """What was not given is None."""

    aux: Any
    trends: Any
    motion: Any
    channels: list[str]
    unsafe: list[str] | None
    chosen_unsafe: list[str]  # those that the lists of `channels` call so
    wavelength: Any
    workers: int | None


def _unless_empty(given: Any) -> Any:
    return None if isinstance(given, list | tuple | str) and not given else given


def _search(targets: Targets, request: _Request, earlier: Witnesses | None) -> Witnesses:
    """Each kind of channel that is given replaces its own earlier findings, and leaves the others'."""
    found = earlier or Witnesses(targets.members, [])
    is_empty = request.aux is None and request.trends is None and request.motion is None
    if is_empty and not (found.aux and request.unsafe):
        raise GlitchclustError("there is nothing to search: give --aux, --trends or --motion")
    unsafe = list(
        dict.fromkeys([*(found.unsafe if request.unsafe is None else request.unsafe), *request.chosen_unsafe])
    )
    chosen = ChannelSet(request.channels or ["*"])
    wanted = Wanted((targets.live[0, 0], targets.live[-1, 1]), chosen, targets.detector)
    wavelength = 0.0 if request.motion is None else wavelength_in_microns(request.wavelength)
    if request.trends is not None:  # first, as it is the quickest to fail
        found = replace(found, slow=search_trends(targets, request.trends, wanted))
    if request.motion is not None:
        found = replace(found, motion=search_motion(targets, request.motion, wanted, wavelength, request.workers))
    if request.aux is not None:
        channel_log = ChannelLog(TRIGGERS)
        channels = read_channels(request.aux, wanted, targets.live, request.workers, channel_log)
        found = replace(found, aux=search_aux(targets, channels, unsafe, channel_log))
    found = _without_unsafe_vetoes(replace(found, unsafe=unsafe), targets.channel)
    if absent := ChannelSet(request.channels).unmatched(found.channels["channel"]):
        log.warning("asked for, but not among the channels: %s", listing(absent, 5))
    if found.aux and (absent := ChannelSet(request.unsafe or ()).unmatched(found.aux.channels["channel"])):
        log.warning("listed as unsafe, but not among the channels: %s", listing(absent, 5))
    return found


def _without_unsafe_vetoes(found: Witnesses, strain: str) -> Witnesses:
    """The witnesses of an earlier search may have been listed since."""
    witnesses = {one.channel for one in found.coincidences if one.verdict == WITNESS}
    if not found.aux or not (reasons := echoes_by_name(witnesses, found.unsafe, strain)):
        return found
    log.warning("now echoes, so do not use any veto of theirs that was exported: %s", listing(sorted(reasons), 5))
    return replace(found, aux=found.aux.with_echoes(reasons))


def _write_apart(found: Witnesses, targets: Targets, out: Path, overwrite: bool) -> None:
    with staged(out, TABLE, overwrite, made_from=basis(targets.run) if targets.run else ()) as scratch:
        for name, table in found.files.items():
            write_csv(table, scratch / name)
        times = {name: family.times for name, family in targets.families.items()}
        write_witness_vetoes(found, times, targets.detector, targets.run, scratch)
        write_witness_page(found, scratch)
