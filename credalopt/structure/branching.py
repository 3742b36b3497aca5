"""How a subproblem is split in two.

Equivalent graphs tie under most scores, so a split on an arc's direction tends to leave the same bound on both sides.
Splits are therefore on what equivalent graphs share: whether some member of a pair or a triple of variables has the
others as parents (the characteristic imset of Studený, Hemmecke and Lindner 2010). Arcs come only after that.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from credalopt.structure.parent_sets import ParentSets
from credalopt.structure.separation import Support
from credalopt.support.arrays import Flags

Group = tuple[int, ...]
_WHOLE = 1e-5
P = dict(triples=1, arcs=1)


@dataclass(frozen=True)
class Split:
    """Does a member of `group` have the others as parents? If `directed`, only the last member counts."""

    group: Group
    directed: bool = False

    def holders(self, table: ParentSets) -> Flags:
        """The families that make the answer yes."""
        flags = np.zeros(len(table), dtype=bool)
        for child in self.group[-1:] if self.directed else self.group:
            own = slice(table.starts[child], table.starts[child + 1])
            flags[own] = True
            for parent in self.group:
                if parent != child:
                    flags[own] &= (table.parents[own] == parent).any(axis=1)
        return flags

    def side(
        self, answer: bool, table: ParentSets, allowed: Flags, demands: tuple[Group, ...]
    ) -> tuple[Flags, tuple[Group, ...]]:
        """The families and the demands of one side."""
        if not answer:
            return allowed & ~self.holders(table), demands
        if not self.directed:
            return allowed, (*demands, self.group)
        parent, child = self.group
        return allowed & (self.holders(table) | (table.children != child)) & ~table.with_arc(child, parent), demands


def fractional_splits(support: Support) -> dict[Split, float]:
    """The splits that cut off this solution, each with the weight of its answer yes."""
    groups: dict[Group, float] = defaultdict(float)
    arcs: dict[Group, float] = defaultdict(float)
    for child, padded, weight in zip(support.children.tolist(), support.parents.tolist(), support.weights.tolist(), strict=True):
        parents = [parent for parent in padded if parent >= 0]
        for parent in parents:
            arcs[parent, child] += weight
            groups[min(parent, child), max(parent, child)] += weight
        if P['triples']:
          for pair in combinations(parents, 2):
            groups[tuple(sorted((*pair, child)))] += weight
    splits = {Split(group): weight for group, weight in groups.items() if _WHOLE < weight < 1 - _WHOLE}
    if P['arcs']: splits |= {Split(arc, True): weight for arc, weight in arcs.items() if _WHOLE < weight < 1 - _WHOLE}
    return splits or {Split(arc, True): weight for arc, weight in arcs.items() if _WHOLE < weight < 1 - _WHOLE}


class Pseudocosts:
    """How far each side of each split has lowered the bound, for each unit of weight that it moved."""

    def __init__(self) -> None:
        self._seen: dict[tuple[Split | None, bool], list[float]] = defaultdict(lambda: [0.0, 0])

    def record(self, split: Split, answer: bool, weight: float, fall: float) -> None:
        for key in (split, None):
            seen = self._seen[key, answer]
            seen[0] += max(fall, 0.0) / (1 - weight if answer else weight)
            seen[1] += 1

    def trials(self, split: Split) -> float:
        return min(self._seen.get((split, answer), (0, 0))[1] for answer in (False, True))

    def fall(self, split: Split, answer: bool, weight: float) -> float:
        total, count = self._seen.get((split, answer)) or self._seen.get((None, answer), (1.0, 1))
        return total / count * (1 - weight if answer else weight)

    def merit(self, split: Split, weight: float) -> float:
        return math.prod(max(self.fall(split, answer, weight), 1e-4) for answer in (False, True))
