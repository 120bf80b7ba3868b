"""The page's findings in plain words."""

import shlex

import numpy as np

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.parts import is_named
from glitchclust.report.axis import duration_text, utc_text
from glitchclust.report.run_charts import trace_names
from glitchclust.runs.run import Run
from glitchclust.timing.recurrence import FEWEST, Recurrence

KINDS = {"repeating": "one waveform that repeats", "varied": "its members vary in shape"}
_MIXED = 1.05  # R-hat up to which chains are taken to have mixed


def counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def moment(gps: float) -> str:
    return f"{utc_text(gps)} UTC (GPS {int(gps)})"


def figures(value: float, count: int = 3) -> str:
    """To so many figures, or the nearest whole number."""
    return (
        f"{value:,.0f}" if value >= 10 ** (count - 1) else np.format_float_positional(value, count, False, False, "-")
    )


def headline(run: Run) -> str:
    """It begins with the total of which every share is taken."""
    total = len(run.cluster)
    in_families = run.family_sizes.sum()
    if not in_families:
        return "No glitch families"
    part = "" if in_families == total else f", {in_families:,} of them"
    return f"{counted(total, 'glitch', 'glitches')}{part} in {counted(len(run.family_sizes), 'family', 'families')}"


def remainder(run: Run) -> list[str]:
    """The triggers that are in no family."""
    counts = (
        (np.count_nonzero(run.cluster == UNKNOWN), "glitch fits no known family", "glitches fit no known family"),
        (np.count_nonzero(run.cluster == NOISE), "trigger was only noise", "triggers were only noise"),
        (len(run.skipped), "trigger was skipped", "triggers were skipped"),
    )
    return [counted(int(count), one, many) for count, one, many in counts if count]


def recurrence_text(run: Run, found: Recurrence | None) -> str:
    if not len(run.live):
        return "Not tested for a period: the live time is unknown, so gaps could fake one."
    if found is None:
        return f"Not tested for a period: that takes {FEWEST} glitches and a span of many cycles."
    chance = "p < 1e-300" if found.p < 1e-300 else f"p = {found.p:.2g}"
    if found.periodic:
        sign = "keeps a clock's time" if found.method == "clock" else "wanders from a clock's time"
        return f"Recurs {interval(found)}, and {sign} ({chance})."
    return f"No period found between {duration_text(found.shortest)} and {duration_text(found.longest)} ({chance})."


def interval(found: Recurrence) -> str:
    """With its scatter, unless that is under a part in a thousand."""
    period = f"{found.period:,.5g}" if found.method == "clock" else figures(found.period)
    return f"every {period} s" + f" ± {figures(found.scatter, 2)} s" * bool(found.scatter > 1e-3 * found.period)


def convergence(run: Run) -> list[str]:
    """The verdict, then what stands behind it."""
    sampling = run.sampling
    if sampling is None:
        why = "the glitches were assigned to a catalogue's families" if len(run.cluster) else "there were no glitches"
        return [f"Nothing was sampled: {why}."]
    if not trace_names(run) or not sampling.family_counts.size:
        return [sampling.outcome]
    low, high = np.quantile(sampling.family_counts, [0.05, 0.95], method="inverted_cdf")
    number = f"{low}" if low == high else f"{low} to {high}"
    sentences = [
        sampling.outcome,
        "Each chain sorts the glitches from a different start. "
        f"In 90% or more of their draws, the number of families is {number}.",
    ]
    unmixed = [name.replace("_", " ") for name, rhat in sampling.rhat.items() if rhat > _MIXED]
    if unmixed:
        meaning = (
            "These chains agree on the families all the same, so only those quantities are rough."
            if sampling.converged
            else "Their families differ too. Each family's standing says whether it is in doubt."
        )
        sentences.append(f"The chains differ (R-hat above {_MIXED}) in: {', '.join(unmixed)}. {meaning}")
    return sentences


def renaming_command(old: str, new: str) -> str:
    """To be pasted into a shell."""
    return shlex.join(["glitchclust", "label", "RUN_DIR", *["--"] * old.startswith("-"), f"{old}={new}"])


def merging_command(first: str, second: str) -> str:
    """The family that a person has named keeps its name."""
    return renaming_command(second, first) if is_named(first) else renaming_command(first, second)
