"""What one run hands to the next: each family's name, prototype and a sample of its members."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from glitchclust.grouping.known import REFERENCES
from glitchclust.grouping.points import thin
from glitchclust.waveform.measure import Glitches, concatenate_glitches
from glitchclust.waveform.prototypes import Prototype


@dataclass(frozen=True)
class Catalog:
    prototypes: dict[str, Prototype]  # in the order of the families
    sizes: np.ndarray  # (families,) members over all the runs so far
    references: Glitches
    family: np.ndarray  # (references,) index of the family of each
    retired: np.ndarray  # names that were once in use

    @property
    def names(self) -> list[str]:
        return list(self.prototypes)

    def fresh_names(self, taken: Iterable[str] = ()) -> Iterator[str]:
        """Names that no run in this catalogue's history has used."""
        used = {name.casefold() for name in (*self.names, *self.retired, *taken)}
        return (f"F{number}" for number in count(1) if f"f{number}" not in used)

    def updated(self, glitches: Glitches, cluster: np.ndarray, prototypes: dict[str, Prototype]) -> "Catalog":
        """With a run's families. Its members go before older ones, so that a family follows a drifting detector."""
        parts, sizes, place = [], [], {name: index for index, name in enumerate(self.prototypes)}
        for name in prototypes:
            members, older = np.flatnonzero(cluster == name), np.flatnonzero(self.family == place.get(name, -1))
            today = thin(members, REFERENCES)
            parts += [glitches.take(today), self.references.take(older[: REFERENCES - len(today)])]
            sizes.append(len(members) + (self.sizes[place[name]] if name in place else 0))
        family = np.repeat(np.arange(len(parts)) // 2, [len(part) for part in parts]).astype(int)
        return Catalog(
            prototypes, np.array(sizes), concatenate_glitches(parts, glitches.sample_rate), family, self.retired
        )

    def renamed(self, names: dict[str, str]) -> "Catalog":
        """With these old names replaced by new ones. Families that come to share a name become one."""
        after = [names.get(name, name) for name in self.names]
        distinct = list(dict.fromkeys(after))
        index = np.array([distinct.index(name) for name in after], int)
        by_size = {after[family]: self.names[family] for family in np.argsort(self.sizes, kind="stable")}
        return replace(
            self,
            prototypes={name: self.prototypes[by_size[name]] for name in distinct},
            sizes=np.bincount(index, self.sizes).astype(int),
            family=index[self.family],
            retired=np.array([*self.retired, *names], object),
        )


def empty_catalog(sample_rate: int) -> Catalog:
    return Catalog({}, np.zeros(0, int), concatenate_glitches([], sample_rate), np.zeros(0, int), np.zeros(0, object))
