"""One chain: its state, where it starts, and its sweeps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from glitchclust.config.sections import ModelConfig
from glitchclust.mixture.gibbs import Rules, reseat, serve
from glitchclust.mixture.hyperparameters import draw_masses, first_prior, update_prior
from glitchclust.mixture.split_merge import split_merge
from glitchclust.mixture.tables import SLAB, Encoded, Tables, lay_tables
from glitchclust.partitions import GibbsPrior

_PROPOSALS = 24  # splits and merges in a sweep; together they handle about as many points as the reseating
_KEPT_FOR = 8  # sweeps, after which the tables are laid afresh to clear their rounding errors


@dataclass(frozen=True)
class State:
    """All that a chain's future depends on."""

    seats: np.ndarray  # (n,) table of each point
    dishes: np.ndarray  # (tables,) SLAB, or 1 + the atom
    prior: GibbsPrior
    masses: np.ndarray  # (1 + atoms,) of the dishes
    seed: int  # of the next sweep's generator
    log_likelihood: float = np.nan  # known once the chain has moved

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.seats)

    @property
    def table_labels(self) -> np.ndarray:
        """The label (tables,) of each table's dish: components count from 0, and atom j is -1 - j."""
        return np.where(self.dishes == SLAB, np.cumsum(self.dishes == SLAB) - 1, -self.dishes)

    @property
    def labels(self) -> np.ndarray:
        return self.table_labels[self.seats]

    def rules(self, n: int) -> Rules:
        """The prior on partitions of n points."""
        # A lone point must open a table, so any weight serves for k = 0.
        log_opening = np.append(0.0, np.diff(self.prior.log_v(n, np.arange(1, n + 1))))
        with np.errstate(divide="ignore"):
            return Rules(float(self.prior.discount), log_opening, np.log(self.masses))


def start(encoded: Encoded, model: ModelConfig, rng: np.random.Generator) -> State:
    """Far too many tables, as the cells of random centres: small groups start apart, and merging is easy."""
    n, dishes = encoded.dish_log_density.shape
    seats = random_cells(encoded.points, encoded.weights, int(np.sqrt(n) * rng.uniform(1, 3)), rng)
    masses = draw_masses(np.zeros(dishes), model, rng)
    return State(seats, np.full(seats.max(initial=-1) + 1, SLAB), first_prior(model), masses, int(rng.integers(2**63)))


def random_cells(points: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Labels (n,) from 0 of the nearest of so many centres, which are drawn as in k-means++."""
    labels = np.zeros(len(points), np.int64)
    distances = np.full(len(points), np.inf)
    squares = np.vecdot(points, points)
    for cell in range(count):
        centre = (
            np.argmax(distances * weights / rng.exponential(size=len(points))) if cell else rng.integers(len(points))
        )
        distance = squares + squares[centre] - 2 * (points @ points[centre])
        labels[distance < distances] = cell
        distances = np.minimum(distances, distance)
    return np.unique(labels, return_inverse=True)[1]


def sweep(state: State, encoded: Encoded, model: ModelConfig) -> State:
    """The state after every move has been made once."""
    return next(sweeps(state, encoded, model))


def sweeps(state: State, encoded: Encoded, model: ModelConfig) -> Iterator[State]:
    """The state after each sweep, without end. Laying the tables costs nearly as much as the moves."""
    while True:
        tables = lay_tables(encoded, state.seats, state.dishes)
        for _ in range(_KEPT_FOR):
            state = _swept(state, tables, encoded, model)
            yield state


def _swept(state: State, tables: Tables, encoded: Encoded, model: ModelConfig) -> State:
    """The `tables` are those of the state, and become those of the next."""
    n, rng = len(state.seats), np.random.default_rng(state.seed)
    rules = state.rules(n)
    serve(encoded, tables, rules, rng)
    reseat(encoded, tables, rules, rng)
    split_merge(encoded, tables, rules, rng, _PROPOSALS, 2 + n / _PROPOSALS)
    used = np.flatnonzero(tables.heads["members"][:n])
    heads, numbers = tables.heads[used], np.empty(n, np.int64)
    numbers[used] = np.arange(len(used))
    return State(
        seats=numbers[tables.seats],
        dishes=heads["dish"].copy(),
        prior=update_prior(state.prior, heads["members"], model, rng),
        masses=draw_masses(np.bincount(heads["dish"], minlength=len(state.masses)), model, rng),
        seed=int(rng.integers(2**63)),
        log_likelihood=float(heads["evidence"].sum()),
    )
