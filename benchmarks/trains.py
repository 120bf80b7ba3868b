"""How well the search and the episodes match true events: python benchmarks/trains.py DIR

DIR holds strain/ and a truth.csv with each event's label, and its start and end 1.5 s beyond its outermost elements.
"""

import sys
from pathlib import Path

import pandas as pd

from glitchclust.config.sections import Config
from glitchclust.observe.observation import observe
from glitchclust.waveform.episodes import number_episodes

INSET = 1.6  # seconds from an event's ends to within 0.1 s of its outermost elements


def main(folder: Path) -> None:
    glitches = observe(Config(strain=(folder / "strain",), workers=1)).glitches
    rows, truth = glitches.table().assign(episode=number_episodes(glitches, True)), pd.read_csv(folder / "truth.csv")
    rows["event"] = pd.IntervalIndex.from_arrays(truth.start, truth.end).get_indexer(rows.gps_time)
    matched = rows[rows.event >= 0]
    events = matched.groupby("event").agg(
        rows=("snr", "size"), episodes=("episode", "nunique"), first=("train_start", "min"), last=("train_end", "max")
    )
    truth = truth.join(events).assign(found=lambda table: table.rows.notna())
    covered = (truth["first"] <= truth.start + INSET) & (truth["last"] >= truth.end - INSET)
    truth["covered"] = covered.astype(float).where(truth.found)
    both = pd.concat([truth, truth.assign(label="all")])
    print(both.groupby("label")[["found", "rows", "episodes", "covered"]].mean().round(3).to_string())
    print(f"events per episode: {matched.groupby('episode').event.nunique().mean():.3f}")
    print(f"rows of no event: {len(rows) - len(matched)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
