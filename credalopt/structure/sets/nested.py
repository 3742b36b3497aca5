"""The nested method of Masegosa and Moral (2014): the best graph among those that contain a smaller one's class."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from credalopt.graphs.batch import GraphBatch, firsts, links_of
from credalopt.graphs.masks import mask_of, neighbours_of
from credalopt.graphs.partial import immoral_triples
from credalopt.structure.parent_sets import ParentSets
from credalopt.support.arrays import Flags

Parents = Sequence[tuple[int, ...]]


def _immoralities(graph: Parents) -> set[tuple[int, int, int]]:
    masks = [mask_of(parents) for parents in graph]
    return immoral_triples(masks, neighbours_of(masks))


def skeleton_of(graph: Parents) -> list[tuple[int, int]]:
    return sorted(link for family in enumerate(graph) for link in links_of(family))


def preferred(graphs: GraphBatch, names: Sequence[str]) -> tuple[int, bool]:
    """A graph of the class with the fewest links, then with the first links and immoralities by name; and whether
    there was another class."""

    def rank(row: int) -> tuple[int, list[list[str]], list[list[str]]]:
        graph = graphs.parents(row)
        links = sorted(sorted((names[a], names[b])) for a, b in skeleton_of(graph))
        triples = sorted([names[child], *sorted((names[a], names[b]))] for a, child, b in _immoralities(graph))
        return len(links), links, triples

    rows = firsts(graphs.class_numbers()).tolist()
    return min(rows, key=rank), len(rows) > 1


def keeping_colliders(table: ParentSets, inner: Parents) -> Flags:
    """The families that make a collider of just those unshielded triples that are colliders in `inner`.

    A graph of such families that has all the links of `inner` contains a graph equivalent to it.
    """
    neighbours, immoral = neighbours_of([mask_of(parents) for parents in inner]), _immoralities(inner)
    allowed = np.ones(len(table), dtype=bool)
    for child, around in enumerate(neighbours):
        own = slice(table.starts[child], table.starts[child + 1])
        holds = {node: (table.parents[own] == node).any(axis=1) for node in range(len(inner)) if around >> node & 1}
        for a, b in combinations(holds, 2):
            if not neighbours[a] >> b & 1:
                allowed[own] &= (holds[a] & holds[b]) == ((a, child, b) in immoral)
    return allowed


def directed_as_in(outer: Parents, inner: Parents) -> list[tuple[int, ...]]:
    """The subgraph of `outer` that has the links of `inner`."""
    return [
        tuple(parent for parent in parents if parent in inner[child] or child in inner[parent])
        for child, parents in enumerate(outer)
    ]
