"""Many graphs on the same variables, stored as choices among their few distinct families."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeVar

import numpy as np

from credalopt.graphs.masks import mask_of, nodes_in
from credalopt.support.arrays import Flags, Ints

#: A child, and its parents in ascending order.
Family = tuple[int, tuple[int, ...]]
Link = tuple[int, int]
_Key = TypeVar("_Key", bound=Hashable)


def numbered(keys: Iterable[Hashable]) -> Ints:
    """Equal keys get equal numbers, from 0 in the order of their first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


def firsts(numbers: Ints) -> Ints:
    """The place where each number first appears."""
    return np.unique(numbers, return_index=True)[1]


@dataclass(frozen=True, eq=False)
class GraphBatch:
    """In graph `g`, variable `v` has the family `families[choices[g, v]]`."""

    families: tuple[Family, ...]
    choices: Ints

    @classmethod
    def of_parents(cls, graphs: Sequence[Sequence[tuple[int, ...]]]) -> "GraphBatch":
        families = [family for graph in graphs for family in enumerate(graph)]
        return cls(tuple(dict.fromkeys(families)), numbered(families).reshape(len(graphs), -1))

    @classmethod
    def joining(cls, batches: Sequence["GraphBatch"]) -> "GraphBatch":
        families = [family for batch in batches for family in batch.families]
        renumbering = np.split(numbered(families), np.cumsum([len(batch.families) for batch in batches]))
        choices = [numbers[batch.choices] for batch, numbers in zip(batches, renumbering, strict=False)]
        return cls(tuple(dict.fromkeys(families)), np.concatenate(choices))

    def __len__(self) -> int:
        return len(self.choices)

    def select(self, rows: Ints | Flags) -> "GraphBatch":
        chosen = self.choices[rows]
        used = np.bincount(chosen.ravel(), minlength=len(self.families)) > 0
        return GraphBatch(tuple(self.families[family] for family in np.flatnonzero(used)), (used.cumsum() - 1)[chosen])

    def parents(self, row: int) -> tuple[tuple[int, ...], ...]:
        return tuple(self.families[family][1] for family in self.choices[row].tolist())

    def graph_numbers(self) -> Ints:
        return numbered(row.tobytes() for row in self.choices)

    def class_numbers(self) -> Ints:
        """Equal for equivalent graphs: those with the same skeleton and immoralities."""
        links, skeletons = self._as_masks([links_of(family) for family in self.families])
        colliders, collider_masks = self._as_masks(
            [[(pair, child) for pair in combinations(parents, 2)] for child, parents in self.families]
        )
        shields = [mask_of(at for at, (pair, _) in enumerate(colliders) if pair == link) for link in links]
        shielded = {skeleton: sum(shields[link] for link in nodes_in(skeleton)) for skeleton in set(skeletons)}
        pairs = zip(skeletons, collider_masks, strict=True)
        return numbered((skeleton, mask & ~shielded[skeleton]) for skeleton, mask in pairs)

    def link_counts(self) -> dict[Link, int]:
        """In how many of the graphs each link occurs, if in any."""
        counts: dict[Link, int] = {}
        uses = np.bincount(self.choices.ravel(), minlength=len(self.families)).tolist()
        for family, used in zip(self.families, uses, strict=True):
            for link in links_of(family) if used else ():
                counts[link] = counts.get(link, 0) + used
        return counts

    def acyclic(self) -> Flags:
        size = self.choices.shape[1]
        width = max(len(parents) for _, parents in self.families)
        padded = np.array([(*parents, *[size] * (width - len(parents))) for _, parents in self.families], dtype=int)
        placed = np.tile(np.arange(size + 1) == size, (len(self), 1))
        before = -1
        while before < (before := int(placed.sum())):
            for child in range(size):
                rows = np.flatnonzero(~placed[:, child])
                placed[rows, child] = placed[rows[:, None], padded[self.choices[rows, child]]].all(axis=1)
        return np.asarray(placed.all(axis=1))

    def ancestral(self, nodes: Iterable[int]) -> "GraphBatch":
        """The graphs without the arcs that lead to none of `nodes`."""
        size = self.choices.shape[1]
        is_parent = np.zeros((len(self.families), size), dtype=bool)
        for row, (_, parents) in zip(is_parent, self.families, strict=True):
            row[list(parents)] = True
        needed, expanded = np.zeros((2, *self.choices.shape), dtype=bool)
        needed[:, list(nodes)] = True
        while (new := needed & ~expanded).any():
            expanded |= new
            for child in np.flatnonzero(new.any(axis=0)):
                needed[new[:, child]] |= is_parent[self.choices[new[:, child], child]]
        families = [*self.families, *((child, ()) for child in range(size))]
        choices = np.where(needed, self.choices, len(self.families) + np.arange(size))
        return GraphBatch(tuple(dict.fromkeys(families)), numbered(families)[choices])

    def _as_masks(self, owned: Sequence[Sequence[_Key]]) -> tuple[list[_Key], list[int]]:
        """The distinct things that the families own, and for each graph the mask of those that its families own."""
        bits: dict[_Key, int] = {}
        masks = np.array([sum(1 << bits.setdefault(key, len(bits)) for key in keys) for keys in owned], dtype=object)
        # A family that all graphs share is added once. Within one graph, no two families own the same thing.
        varying = (self.choices != self.choices[:1]).any(axis=0)
        shared = sum(masks[self.choices[:1, ~varying]].flat)
        return list(bits), masks[self.choices[:, varying]].sum(axis=1, initial=shared).tolist()


def links_of(family: Family) -> list[Link]:
    child, parents = family
    return [(min(parent, child), max(parent, child)) for parent in parents]
