"""What one run hands to the next: each family's name, prototype, past, and a sample of the members of each part."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import pandas as pd

from glitchclust.base.rows import rows_by_label, thin
from glitchclust.families.lineage import Lineage
from glitchclust.families.parts import NO_PART, is_one_off, parts_table
from glitchclust.families.recent import Recent, nothing_recent
from glitchclust.grouping.known import REFERENCES
from glitchclust.waveform.measure import Glitches, concatenate_glitches
from glitchclust.waveform.prototypes import Prototype

LAPSE = 7  # runs without a member, after which an unnamed one-off is forgotten
_ANCHORS = 40  # the first references of a merged family's part, which stay so that it cannot drift into another
_STRAYS = 150
_EXAMPLES = 100  # of one part, that are kept

# How firmly a reference is held: until newer members replace it; for good, as it marks a taught border; as an example.
PASSING, FIXED, EXAMPLE = range(3)
STRAY = -1  # in place of a firmness, for a member that is to be no reference
NOT_ADOPTED = -1


@dataclass(frozen=True)
class Catalog:
    prototypes: dict[str, Prototype]  # in the order of the families
    parts: pd.DataFrame  # see parts.COLUMNS
    references: Glitches  # the latest first, within each part
    part: np.ndarray  # (references,) the row of `parts` of each; every part has some
    firmness: np.ndarray  # (references,) PASSING, FIXED or EXAMPLE
    retired: np.ndarray  # names that were once in use
    ancestors: np.ndarray  # the identities of the runs so far, oldest first
    recent: Recent
    strays: Glitches  # the latest members that were unlike their families, in which a rare family may be gathering

    @property
    def names(self) -> list[str]:
        return list(self.prototypes)

    @property
    def owners(self) -> np.ndarray:
        """(parts,) index of the family of each."""
        return pd.Index(self.names).get_indexer(pd.Index(self.parts["family"]))

    @property
    def family(self) -> np.ndarray:
        """(references,) index of the family of each."""
        return self.owners[self.part]

    @property
    def reference_names(self) -> np.ndarray:
        """(references,) name of the family of each."""
        return self.parts["family"].to_numpy(object)[self.part]

    @property
    def sizes(self) -> np.ndarray:
        """(families,) members over all the runs so far."""
        return np.bincount(self.owners, self.parts["size"], len(self.prototypes)).astype(int)

    def fresh_names(self, taken: Iterable[str] = ()) -> Iterator[str]:
        """Names that no run in this catalogue's history has used."""
        used = {name.casefold() for name in (*self.names, *self.retired, *taken)}
        return (f"F{number}" for number in count(1) if f"f{number}" not in used)

    def updated(
        self,
        glitches: Glitches,
        firmness: np.ndarray,
        adoptions: np.ndarray,
        prototypes: dict[str, Prototype],
        lineage: Lineage,
        recent: Recent,
    ) -> "Catalog":
        """With a run's families. `firmness` (glitches,) is how firmly each is to be held.

        `adoptions` are as in `Clustering`.
        """
        adopted = np.flatnonzero(adoptions != NOT_ADOPTED)
        strays = glitches.take(thin(np.flatnonzero(firmness == STRAY), _STRAYS // 2))
        waiting = self.strays.take(np.flatnonzero(adoptions == NOT_ADOPTED)[: _STRAYS - len(strays)])
        parts, samples, firmnesses = lineage.parts, [], [np.zeros(0, int)]
        members = rows_by_label(np.where(firmness == STRAY, NO_PART, lineage.part))
        older_ids = self.parts["id"].to_numpy()[self.part]
        for part, merged in zip(parts["id"], parts["family"].duplicated(keep=False), strict=True):
            today, older = members.get(part, np.zeros(0, int)), np.flatnonzero(older_ids == part)
            chosen, kept = _renewed(firmness[today], self.firmness[older], merged)
            today, older = today[chosen], older[kept]
            newcomers = adopted[lineage.part[adoptions[adopted]] == part]
            samples += [glitches.take(today), self.strays.take(newcomers), self.references.take(older)]
            held = np.r_[firmness[today], np.full(len(newcomers), PASSING), self.firmness[older]]
            firmnesses.append(np.maximum(held, FIXED) if FIXED in held else held)
        return replace(
            self,
            prototypes=prototypes,
            parts=parts,
            references=concatenate_glitches(samples, glitches.sample_rate),
            part=np.repeat(np.arange(len(samples)) // 3, [len(sample) for sample in samples]).astype(int),
            firmness=np.concatenate(firmnesses),
            ancestors=np.r_[self.ancestors, lineage.identity],
            recent=recent.latest(),
            strays=concatenate_glitches([strays, waiting], glitches.sample_rate),
        )._lapsed()

    def renamed(self, names: dict[str, str]) -> "Catalog":
        """With these old names replaced by new ones. Families that come to share a name become one."""
        after = [names.get(name, name) for name in self.names]
        by_size = {after[family]: self.names[family] for family in np.argsort(self.sizes, kind="stable")}
        return replace(
            self,
            prototypes={name: self.prototypes[by_size[name]] for name in dict.fromkeys(after)},
            parts=self.parts.assign(family=pd.array([names.get(name, name) for name in self.parts["family"]], str)),
            retired=self.retiring(names),
        )

    def without(self, names: Collection[str]) -> "Catalog":
        """With these families forgotten, but for their names, which no new family will get."""
        kept = ~self.parts["family"].isin(names).to_numpy()
        rows = np.flatnonzero(kept[self.part])
        return replace(
            self,
            prototypes={name: prototype for name, prototype in self.prototypes.items() if name not in names},
            parts=self.parts[kept].reset_index(drop=True),
            references=concatenate_glitches([self.references.take(rows)], self.references.sample_rate),
            part=(kept.cumsum() - 1)[self.part[rows]],
            firmness=self.firmness[rows],
            retired=self.retiring(names),
        )

    def releasing(self, rows: np.ndarray) -> "Catalog":
        """With these references at the end of the strays instead."""
        kept, rate = np.delete(np.arange(len(self.part)), rows), self.references.sample_rate
        return replace(
            self,
            references=concatenate_glitches([self.references.take(kept)], rate),
            part=self.part[kept],
            firmness=self.firmness[kept],
            strays=concatenate_glitches([self.strays, self.references.take(rows)], rate),
        )

    def _lapsed(self) -> "Catalog":
        alone = self.parts.drop_duplicates("family", keep=False)
        away = alone[alone["absences"] >= LAPSE]
        names = [name for name, size in zip(away["family"], away["size"], strict=True) if is_one_off(name, size)]
        return self.without(names) if names else self

    def retiring(self, names: Iterable[str]) -> np.ndarray:
        return np.array(list(dict.fromkeys([*self.retired, *names])), object)


def _renewed(today: np.ndarray, older: np.ndarray, merged: bool) -> tuple[np.ndarray, np.ndarray]:
    """Which of a part's members and references, given by their firmnesses, are its next references.

    Members go before older references, so that a family follows a drifting detector. A taught border has no valley to
    keep it in place, so there the references stay, and members only fill the room that is left.
    """
    examples = thin(np.flatnonzero(today == EXAMPLE), _EXAMPLES)
    kept = thin(np.flatnonzero(older == EXAMPLE), _EXAMPLES - len(examples))
    passing = np.flatnonzero(older != EXAMPLE)
    staying = REFERENCES if FIXED in older and FIXED not in today else merged * _ANCHORS
    passing, anchors = np.split(passing, [max(len(passing) - min(staying, REFERENCES - len(examples) - len(kept)), 0)])
    room = REFERENCES - len(examples) - len(kept) - len(anchors)
    members = thin(np.flatnonzero(today != EXAMPLE), room)
    return np.sort(np.r_[examples, members]), np.r_[passing[: room - len(members)], kept, anchors]


def empty_catalog(sample_rate: int) -> Catalog:
    references, none = concatenate_glitches([], sample_rate), np.zeros(0, np.int64)
    return Catalog({}, parts_table(), references, none, none, np.zeros(0, object), none, nothing_recent(), references)
