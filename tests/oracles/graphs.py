"""All acyclic graphs on a few nodes, and what they state."""

from functools import cache
from itertools import combinations, product

import networkx as nx


@cache
def all_dags(nodes):
    pairs, dags = list(combinations(nodes, 2)), []
    for marks in product((0, 1, -1), repeat=len(pairs)):
        graph = nx.DiGraph()
        graph.add_nodes_from(nodes)
        graph.add_edges_from(pair[::mark] for pair, mark in zip(pairs, marks, strict=True) if mark)
        if nx.is_directed_acyclic_graph(graph):
            dags.append(graph)
    return dags


def statements(nodes):
    for a, b in combinations(sorted(nodes), 2):
        others = sorted(set(nodes) - {a, b})
        for size in range(len(others) + 1):
            yield from ((a, b, given) for given in combinations(others, size))


def independences(graph):
    return frozenset((a, b, z) for a, b, z in statements(graph) if nx.is_d_separator(graph, {a}, {b}, set(z)))


@cache
def classes(nodes):
    """The graphs, grouped by the independences that they state."""
    grouped = {}
    for graph in all_dags(nodes):
        grouped.setdefault(independences(graph), []).append(graph)
    return grouped


def arcs(graph):
    return frozenset(graph.edges)


def links(graph):
    return frozenset(tuple(sorted(arc)) for arc in graph.edges)


def random_dag(random, size, density):
    order = [f"v{node}" for node in random.permutation(size)]
    graph = nx.DiGraph()
    graph.add_nodes_from(sorted(order))
    graph.add_edges_from(pair for pair in combinations(order, 2) if random.random() < density)
    return graph
