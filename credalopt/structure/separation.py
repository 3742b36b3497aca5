"""Find cuts that a fractional solution violates.

Both searches minimise the *free mass*: the weight of the members' families that do not span their child. A cut of
rank `r` is violated when that is under `r`.
"""

from typing import NamedTuple

import numpy as np

from credalopt.structure.cuts import OUTSIDE, Classes, Cuts
from credalopt.structure.matroids import FLAT_RANKS, JOINS, POINTS, RANKS, SIZES
from credalopt.structure.parent_sets import ParentSets
from credalopt.support.arrays import Codes, Floats, Ints
from credalopt.support.kernels import kernel

_LEAST_VIOLATION = 1e-3
_CLUSTER_STEPS = 300
P = dict(steps=25, tenure=3, noise=1e-5)
_MOST_CLASSES = 12
_UNDECIDED = -2


class Support(NamedTuple):
    """The families of positive weight, by child. Those of variable `v` are `starts[v]:starts[v + 1]`."""

    families: Ints
    starts: Ints
    children: Codes
    parents: Codes
    weights: Floats

    @classmethod
    def of(cls, table: ParentSets, families: Ints, weights: Floats) -> "Support":
        order = np.lexsort((-weights, table.children[families]))
        families = families[order]
        children = table.children[families]
        starts = np.searchsorted(children, np.arange(len(table.names) + 1))
        return cls(families, starts, children, table.parents[families], weights[order])


def violated_cuts(support: Support, rank: int, seed: int) -> tuple[Cuts, Floats]:
    """Distinct cuts of this rank, and by how much each is violated."""
    if rank == 1:
        classes, violations = _search_clusters(support.starts, support.parents, support.weights, _CLUSTER_STEPS)
    else:
        classes, violations = _search_matroids(support.starts, support.children, support.parents, support.weights, rank, seed, P['steps'], P['tenure'], P['noise'])
    distinct = np.array(list({classes[row].tobytes(): row for row in np.flatnonzero(violations > _LEAST_VIOLATION)}.values()), dtype=np.int64)
    return Cuts.of_rank(classes[distinct], rank), violations[distinct]


@kernel
def _search_clusters(starts: Ints, parents: Codes, weights: Floats, steps: int) -> tuple[Classes, Floats]:
    """For each variable, a depth-first search for the most violated cluster that holds it. It misses no cycle."""
    variable_count = len(starts) - 1
    classes, violations = np.empty((variable_count, variable_count), dtype=np.int8), np.zeros(variable_count)
    state = np.empty(variable_count, dtype=np.int64)
    for variable in range(variable_count):
        state[variable] = _UNDECIDED
    # A variable whose families all lack a parent that could be in a violated cluster is in none itself.
    peeled = True
    while peeled:
        peeled = False
        for variable in range(variable_count):
            tied = 0.0
            for family in range(starts[variable], starts[variable + 1]):
                for slot in range(parents.shape[1]):
                    if parents[family, slot] >= 0 and state[parents[family, slot]] != OUTSIDE:
                        tied += weights[family]
                        break
            if tied < _LEAST_VIOLATION and state[variable] != OUTSIDE:
                state[variable], peeled = OUTSIDE, True

    decided = np.empty(variable_count, dtype=np.int64)
    for root in range(variable_count):
        if state[root] == OUTSIDE:
            continue
        state[root], decided[0], depth = 0, root, 1
        least, best_size = 1 - _LEAST_VIOLATION, 0
        for _ in range(steps + variable_count):
            free, size, heaviest, next_variable = 0.0, 0, 0.0, -1
            for place in range(depth):
                member = decided[place]
                if state[member] == OUTSIDE:
                    continue
                size += 1
                free += 1
                for family in range(starts[member], starts[member + 1]):
                    spanned, undecided = False, -1
                    for slot in range(parents.shape[1]):
                        parent = parents[family, slot]
                        if parent >= 0:
                            spanned |= state[parent] == 0
                            if state[parent] == _UNDECIDED:
                                undecided = parent
                    if spanned or undecided >= 0:
                        free -= weights[family]
                    if not spanned and undecided >= 0 and weights[family] > heaviest:
                        heaviest, next_variable = weights[family], undecided
            if free < least - 1e-9 or (free < least + 1e-9 and size < best_size):
                if next_variable >= 0:
                    state[next_variable], decided[depth] = 0, next_variable
                    depth += 1
                    continue
                least, best_size, violations[root] = free, size, 1 - free
                for variable in range(variable_count):
                    classes[root, variable] = max(state[variable], OUTSIDE)
            while depth > 1 and state[decided[depth - 1]] == OUTSIDE:
                depth -= 1
                state[decided[depth]] = _UNDECIDED
            if depth == 1:
                break
            state[decided[depth - 1]] = OUTSIDE
        for place in range(depth):
            state[decided[place]] = _UNDECIDED
    return classes, violations


@kernel
def _search_matroids(
    starts: Ints, children: Codes, parents: Codes, weights: Floats, kind: int, seed: int, steps: int, tenure: int, jitter: float
) -> tuple[Classes, Floats]:
    """From each fractional family, a tabu search that moves one variable in, out, or to another point."""
    variable_count, rank, point_count = len(starts) - 1, RANKS[kind], SIZES[kind]
    classes, violations = np.empty((len(weights), variable_count), dtype=np.int8), np.zeros(len(weights))
    state, moved_at = np.empty(variable_count, dtype=np.int64), np.empty(variable_count, dtype=np.int64)
    # `gains[v, p]` is the mass that is spanned only because v is at point p. `near` lists the rows in use.
    gains, near = np.empty((variable_count, point_count)), np.empty(variable_count, dtype=np.int64)
    is_near, sizes = np.empty(variable_count, dtype=np.int64), np.empty(point_count, dtype=np.int64)
    noise = seed
    for origin in range(len(weights)):
        if weights[origin] > 1 - 1e-6 or parents[origin, 0] < 0:
            continue
        for variable in range(variable_count):
            state[variable], moved_at[variable], is_near[variable] = OUTSIDE, -steps, 0
        for point in range(point_count):
            sizes[point] = 0
        # The parents start as far apart as can be, and the child in their span.
        near_count, flat = 0, kind
        for slot in range(min(parents.shape[1], point_count - 1) + 1):
            is_parent = slot < min(parents.shape[1], point_count - 1)
            variable = parents[origin, slot] if is_parent else children[origin]
            if variable >= 0:
                noise = noise * 6364136223846793005 + 1442695040888963407
                for offset in range(point_count):
                    point = (offset + (noise >> 40 & 1023)) % point_count
                    if not sizes[point]:
                        state[variable] = point
                        if (JOINS[flat, point] != flat) == is_parent:
                            break
                flat = JOINS[flat, state[variable]]
                sizes[state[variable]], near[near_count], is_near[variable] = 1, variable, 1
                near_count += 1
        best = np.inf
        for step in range(steps):
            for place in range(near_count):
                for point in range(point_count):
                    gains[near[place], point] = 0.0
            free, size, place = 0.0, 0, 0
            while place < near_count:
                child = near[place]
                own = state[child]
                place += 1
                if own >= 0:
                    free, size = free + 1, size + 1
                for family in range(starts[child], starts[child + 1]):
                    flat, weight = kind, weights[family]
                    for slot in range(parents.shape[1]):
                        if parents[family, slot] >= 0:
                            flat = JOINS[flat, state[parents[family, slot]] & 15]
                    if flat != kind:
                        spanned = POINTS[flat]
                        for point in range(point_count):
                            gains[child, point] += weight * (spanned >> point & 1)
                    if own < 0:
                        continue
                    free -= weight * (POINTS[flat] >> own & 1)
                    for slot in range(parents.shape[1]):
                        parent = parents[family, slot]
                        if parent < 0:
                            break
                        if not is_near[parent]:
                            is_near[parent], near[near_count] = 1, parent
                            near_count += 1
                            for point in range(point_count):
                                gains[parent, point] = 0.0
                        others = kind
                        for other in range(parents.shape[1]):
                            if other != slot and parents[family, other] >= 0:
                                others = JOINS[others, state[parents[family, other]] & 15]
                        # By the exchange property, these are the points that would complete the span.
                        completing = POINTS[JOINS[others, own]] & ~POINTS[others]
                        for point in range(point_count if completing else 0):
                            gains[parent, point] += weight * (completing >> point & 1)

            used, used_count, whole = 0, 0, kind
            for point in range(point_count):
                if sizes[point]:
                    used, used_count, whole = used | 1 << point, used_count + 1, JOINS[whole, point]
            ready = FLAT_RANKS[whole] == rank and used_count > rank
            if ready and free + 1e-3 * size < best:
                best, violations[origin] = free + 1e-3 * size, rank - free
                for variable in range(variable_count):
                    classes[origin, variable] = state[variable]

            least, mover, destination = np.inf, -1, OUTSIDE
            for place in range(near_count):
                variable = near[place]
                own = state[variable]
                if step - moved_at[variable] <= tenure or (own >= 0 and not ready):
                    continue
                # Each move keeps, or works towards, full rank on more points than the rank.
                rest, rest_used, rest_count = whole, used, used_count
                if own >= 0 and sizes[own] == 1:
                    rest, rest_used, rest_count = kind, used ^ 1 << own, used_count - 1
                    for point in range(point_count):
                        if rest_used >> point & 1:
                            rest = JOINS[rest, point]
                barred = POINTS[rest] if FLAT_RANKS[rest] < rank else rest_used if rest_count <= rank else 0
                leaving = gains[variable, own] - 1 if own >= 0 else 0.0
                for point in range(0 if barred else OUTSIDE, point_count):
                    change = leaving + (1 - gains[variable, point] if point >= 0 else 0.0)
                    if change < least and point != own and not (point >= 0 and barred >> point & 1):
                        noise = noise * 6364136223846793005 + 1442695040888963407
                        change += jitter * (noise >> 40 & 1023)
                        if change < least:
                            least, mover, destination = change, variable, point
            if mover < 0:
                break
            if state[mover] >= 0:
                sizes[state[mover]] -= 1
            if destination >= 0:
                sizes[destination] += 1
            state[mover], moved_at[mover] = destination, step
    return classes, violations
