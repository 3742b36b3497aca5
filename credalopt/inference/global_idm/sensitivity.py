"""Bounds on G(cell) = Σ flow(context) · advantage(context, state), over the contexts of the cell's row.

The advantage of an edge is its successor's value less its context's, both at the centre of an expansion. Only the
flows vary with the prior.
"""

import numpy as np

from credalopt.inference.diagram import Diagram
from credalopt.inference.global_idm.box import LOWER, UPPER
from credalopt.inference.global_idm.model import Rows
from credalopt.inference.passes import context_flows
from credalopt.support.arrays import Floats, Ints
from credalopt.support.kernels import kernel

# So many bounds share one backward pass, which lets the processor work on several at once.
LANES = 32


@kernel
def coarse_sensitivities(diagram: Diagram, lower: Floats, upper: Floats, value: Floats) -> Floats:
    """LOWER and UPPER bounds on G for every cell, from an interval for each flow."""
    least, most = context_flows(diagram, lower), context_flows(diagram, upper)
    first_cell, successor = diagram.layout.first_cell, diagram.successor
    bounds = np.zeros((2, len(lower)))
    edge = 0
    for layer, states in enumerate(diagram.layout.states):
        for context in range(diagram.first_context[layer], diagram.first_context[layer + 1]):
            cell, low, high = first_cell[diagram.row[context]], least[context], min(most[context], 1.0)
            for state in range(states):
                advantage = value[successor[edge + state]] - value[context]
                bounds[LOWER, cell + state] += min(low * advantage, high * advantage)
                bounds[UPPER, cell + state] += max(low * advantage, high * advantage)
            edge += states
    return bounds


@kernel
def refine_sensitivities(
    diagram: Diagram,
    rows: Rows,
    lower: Floats,
    upper: Floats,
    centre: Floats,
    value: Floats,
    wanted: Ints,
    bounds: Floats,
) -> None:
    """Tighten the `wanted` bounds, each given as 2 · cell + side, in falling order, by a backward pass of its own."""
    first_cell, successor, row_of = rows.first_cell, diagram.successor, diagram.row
    if len(wanted) == 0:
        return
    best = np.zeros((len(value), LANES))
    base, top, mean, excess = np.zeros(LANES), np.zeros(LANES), np.zeros(LANES), np.zeros(LANES)
    for start in range(0, len(wanted), LANES):
        lanes = min(LANES, len(wanted) - start)
        last_layer = rows.layer[rows.row[wanted[start] // 2]]
        for layer in range(last_layer, -1, -1):
            states, first, last = (
                diagram.layout.states[layer],
                diagram.first_context[layer],
                diagram.first_context[layer + 1],
            )
            for context in range(first, last):
                cell, edge = first_cell[row_of[context]], diagram.first_edge[layer] + (context - first) * states
                if layer == last_layer:
                    for lane in range(LANES):
                        best[context, lane] = 0.0
                    continue
                # For any pivot m: θ·h ≤ lower·h + rest·m + Σ (upper - lower)(h - m)⁺. Two pivots are tried.
                rest = 1.0
                for lane in range(LANES):
                    base[lane], top[lane], mean[lane], excess[lane] = 0.0, -np.inf, 0.0, 0.0
                for state in range(states):
                    following, least, central = successor[edge + state], lower[cell + state], centre[cell + state]
                    rest -= least
                    for lane in range(LANES):
                        reached = best[following, lane]
                        base[lane] += least * reached
                        mean[lane] += central * reached
                        top[lane] = reached if reached > top[lane] else top[lane]
                for state in range(states):
                    following, width = successor[edge + state], upper[cell + state] - lower[cell + state]
                    for lane in range(LANES):
                        above = best[following, lane] - mean[lane]
                        excess[lane] += width * (above if above > 0 else 0.0)
                for lane in range(LANES):
                    by_top, by_mean = rest * top[lane], rest * mean[lane] + excess[lane]
                    best[context, lane] = base[lane] + (by_top if by_top < by_mean else by_mean)
            for lane in range(lanes):
                cell, side = divmod(wanted[start + lane], 2)
                row = rows.row[cell]
                for context in range(first, last if rows.layer[row] == layer else first):
                    if row_of[context] == row:
                        edge = diagram.first_edge[layer] + (context - first) * states + cell - first_cell[row]
                        advantage = value[successor[edge]] - value[context]
                        best[context, lane] = advantage if side == UPPER else -advantage
        for lane in range(lanes):
            cell, side = divmod(wanted[start + lane], 2)
            if side == UPPER:
                bounds[UPPER, cell] = min(bounds[UPPER, cell], best[0, lane])
            else:
                bounds[LOWER, cell] = max(bounds[LOWER, cell], -best[0, lane])
