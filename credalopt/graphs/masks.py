"""Sets of nodes as the bits of a Python integer, and a directed graph as one such set of parents for each node."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from credalopt.support.errors import InputError

if TYPE_CHECKING:
    import networkx as nx


def mask_of(nodes: Iterable[int]) -> int:
    return sum(1 << node for node in set(nodes))


def nodes_in(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def children_of(parents: Sequence[int]) -> list[int]:
    children = [0] * len(parents)
    for child, mask in enumerate(parents):
        for parent in nodes_in(mask):
            children[parent] |= 1 << child
    return children


def neighbours_of(parents: Sequence[int]) -> list[int]:
    return [above | below for above, below in zip(parents, children_of(parents), strict=True)]


def parent_masks(graph: "nx.DiGraph[Any]", nodes: Sequence[Hashable]) -> list[int]:
    """The parents of each of `nodes`, which are the graph's in any order. Refuses all but an acyclic directed graph."""
    import networkx as nx

    if not graph.is_directed():
        raise InputError("The graph must be directed: give a networkx.DiGraph.")
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [str(arc[0]) for arc in nx.find_cycle(graph)]
        raise InputError(f"The graph has a cycle: {' -> '.join([*cycle, cycle[0]])}. Remove one of these arcs.")
    numbers = {node: number for number, node in enumerate(nodes)}
    return [mask_of(numbers[parent] for parent in graph.predecessors(node)) for node in nodes]


def graph_of(nodes: Sequence[Hashable], parents: Sequence[int]) -> "nx.DiGraph[Any]":
    import networkx as nx

    graph: nx.DiGraph[Any] = nx.DiGraph()
    graph.add_nodes_from(nodes)
    for child, mask in zip(nodes, parents, strict=True):
        graph.add_edges_from((nodes[parent], child) for parent in nodes_in(mask))
    return graph
