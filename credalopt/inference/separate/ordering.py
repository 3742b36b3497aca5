"""Choose the order in which the circuit sums out its variables.

A row that several gates share is what loosens the bound, so the order avoids sharing first, and size second.
"""

import math
from collections import Counter
from random import Random

from credalopt.inference.pruning import Pruned

# A further order is tried for each so many edges, since it takes about as long as a few passes over them.
_EDGES_WORTH_A_TRY = 200
_MOST_STEPS = 4_000


def circuit_order(pruned: Pruned) -> tuple[int, ...]:
    """The pruned nodes, parents first. They are summed out from the last to the first."""
    edges, order = _greedy_order(pruned, None)
    random = Random(0)
    for tried in range(_MOST_STEPS // len(order)):
        if tried >= edges // _EDGES_WORTH_A_TRY:
            break
        edges, order = min((edges, order), _greedy_order(pruned, random))
    return order


def _greedy_order(pruned: Pruned, random: Random | None) -> tuple[int, tuple[int, ...]]:
    sizes = pruned.query.dag.sizes
    parents = {node: set(pruned.free_parents(node)) for node in pruned.nodes}
    children_left = Counter(parent for node in pruned.nodes for parent in parents[node])
    # The variables that the node's layer would range over, if it were summed out next.
    scopes = {node: set(parents[node]) for node in pruned.nodes}
    for node in pruned.query.scope:
        scopes[node] |= set(pruned.query.scope) - {node}

    def cost(node: int) -> tuple[bool, float, int]:
        gates = math.prod(sizes[member] for member in scopes[node])
        shares_rows = gates > math.prod(sizes[parent] for parent in parents[node])
        return shares_rows, math.log(gates) + (random.gauss(0, 1) if random else 0), node

    ready = {node: cost(node) for node in pruned.nodes if not children_left[node]}
    edges, order = 0, []
    while ready:
        node = min(ready.values())[-1]
        del ready[node]
        order.append(node)
        edges += math.prod(sizes[member] for member in (node, *scopes[node]))
        children_left.subtract(parents[node])
        for member in sorted(scopes[node]):
            scopes[member] = (scopes[member] | scopes[node]) - {member, node}
            if not children_left[member]:
                ready[member] = cost(member)
    return edges, tuple(reversed(order))
