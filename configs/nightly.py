"""A nightly service: sort each day since the latest run into that run's families, and print the news.

    python nightly.py SERVICE_DIR

It reads SERVICE_DIR/data/DAY/ and any SERVICE_DIR/settings.yaml, and writes SERVICE_DIR/runs/DAY and
SERVICE_DIR/history. It prints nothing if there is no news. docs/recipes.md has the recipe.
"""

import argparse
import datetime as dt
import sys
import tempfile
from pathlib import Path

import glitchclust

# Where each UTC day's inputs are, from SERVICE_DIR. Change them to suit your site.
FRAMES = "data/{day}/frames"
TRIGGERS = "data/{day}/triggers"
SEGMENTS = "data/{day}/segments.txt"  # missing or empty if the detector did not observe

HISTORY_RUNS = 60
ONE_DAY = dt.timedelta(days=1)


def finished_runs(service: Path) -> list[Path]:
    """Oldest first. A run folder appears whole or not at all."""
    return sorted(results.parent for results in service.glob("runs/????-??-??/results.h5"))


def has_data(service: Path, day: dt.date) -> bool:
    segments = service / SEGMENTS.format(day=day)
    lines = segments.read_bytes().splitlines() if segments.exists() else []
    return any(line.partition(b"#")[0].strip() for line in lines)


def sort_day(service: Path, day: dt.date) -> None:
    settings = service / "settings.yaml"
    out = service / "runs" / str(day)
    with tempfile.TemporaryDirectory() as cache:  # no later run needs it
        run = glitchclust.run(
            settings if settings.exists() else None,
            strain=service / FRAMES.format(day=day),
            triggers=service / TRIGGERS.format(day=day),
            segments=service / SEGMENTS.format(day=day),
            start=str(day),
            end=str(day + ONE_DAY),
            catalog=max(finished_runs(service), default=None),
            cache=cache,
            out=out,
        )
    if len(run.news):
        print(f"{day}: {out / 'report.html'}", *run.news["sentence"], sep="\n  ")


def serve(service: Path, since: dt.date, until: dt.date) -> bool:
    """Whether all went well. A day that fails, or has no data, is tried again until a later one has a run."""
    earlier = finished_runs(service)
    first = dt.date.fromisoformat(earlier[-1].name) + ONE_DAY if earlier else since
    days = [first + number * ONE_DAY for number in range((until - first).days + 1)]
    if idle := [day for day in days if not has_data(service, day)]:
        print(f"No data on {', '.join(map(str, idle))}.")
    all_well = True
    for day in sorted(set(days) - set(idle)):
        try:
            sort_day(service, day)
        except Exception as error:  # one bad day must not stop the service
            print(f"{day} failed: {error}")
            all_well = False
    if (runs := finished_runs(service)) != earlier:
        glitchclust.history(runs[-HISTORY_RUNS:], service / "history", overwrite=True)
    return all_well


if __name__ == "__main__":
    yesterday = dt.datetime.now(dt.UTC).date() - ONE_DAY
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("service", type=Path, metavar="SERVICE_DIR")
    parser.add_argument(
        "--since", type=dt.date.fromisoformat, metavar="DAY", help="the first day, if there is no run yet"
    )
    parser.add_argument("--until", type=dt.date.fromisoformat, metavar="DAY", default=yesterday, help="the last day")
    arguments = parser.parse_args()
    if not arguments.service.is_dir():
        parser.error(f"{arguments.service} is not a folder")
    sys.exit(not serve(arguments.service, arguments.since or arguments.until, arguments.until))
