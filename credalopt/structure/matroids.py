"""The matroids that cuts are drawn from, as tables for the kernels."""

from collections.abc import Callable
from itertools import product

import numpy as np

Closure = Callable[[frozenset[int]], frozenset[int]]
MOST_POINTS = 15


def _uniform(rank: int, size: int) -> Closure:
    return lambda points: points if len(points) < rank else frozenset(range(size))


def _projective(rank: int, prime: int) -> Closure:
    vectors = [v for v in product(range(prime), repeat=rank) if any(v) and next(x for x in v if x) == 1]
    def closure(points):
        span = {(0,) * rank}
        for p in points:
            span = {tuple((a + c * b) % prime for a, b in zip(s, vectors[p])) for s in span for c in range(prime)}
        return frozenset(i for i, v in enumerate(vectors) if v in span)
    return closure

KINDS = [(1,1,_uniform(1,1)),(1,1,_uniform(1,1)),(2,8,_uniform(2,8)),(3,8,_uniform(3,8)),(3,7,_projective(3,2)),(3,13,_projective(3,3)),(4,15,_projective(4,2)),(4,8,_uniform(4,8))]

def _tables():
    flats = [(k, frozenset()) for k in range(len(KINDS))]; ids = {f: i for i, f in enumerate(flats)}; ranks=[0]*len(flats)
    joins = []
    for i, (k, F) in enumerate(flats):
        row = [i] * (MOST_POINTS + 1)
        for p in range(KINDS[k][1]):
            G = (k, KINDS[k][2](F | {p}))
            if G not in ids:
                ids[G] = len(flats); flats.append(G); ranks.append(ranks[i] + 1)
            row[p] = ids[G]
        joins.append(row)
    return np.array(joins), np.array([sum(1 << p for p in F) for _, F in flats]), np.array(ranks)

JOINS, POINTS, FLAT_RANKS = _tables()
RANKS = np.array([k[0] for k in KINDS]); SIZES = np.array([k[1] for k in KINDS])
