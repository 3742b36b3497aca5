"""Move the centre so that the next relaxation is tighter. This steers, and proves nothing.

The values of the contexts are multipliers for the conservation of flow. Each point's bound is reached at some *worst
flows* of its own, and what those fail to conserve is the gradient of the relaxation's bound in the values.
"""

from typing import NamedTuple

import numpy as np

from credalopt.inference.compile.diagram import Diagram
from credalopt.inference.compile.intervals import LOWER
from credalopt.networks.global_idm.branching.worst_flows import step_forward
from credalopt.networks.global_idm.model import Rows
from credalopt.networks.global_idm.relaxation.centre import Centre, place_quantity
from credalopt.networks.global_idm.relaxation.expansion import Expansion, base_point, cell_point
from credalopt.networks.global_idm.relaxation.priced_pass import column_work, start_column, step_back
from credalopt.support.arrays import Floats, Ints
from credalopt.support.compiling.lanes import BATCH, LaneTable, lane_table
from credalopt.support.kernels import kernel, subroutine

_LEAST_OPTIMISM, _MOST_OPTIMISM = -0.5, 1.5
# An imbalance of this share of a context's flow moves its optimism by half a step.
_SMALL_IMBALANCE = 0.2
_OPTIMISM_PACE = 0.5
# Worst flows are found for so many batches of points, and only while all the contexts' columns fit in some 100 MB.
_BATCHES, _MOST_CONTEXTS = 10, 400_000


class PointUse(NamedTuple):
    """By point: how much of it the centre is made of, and the doubt that this adds to the relaxation."""

    share: Floats
    doubt: Floats


@kernel
def point_use(rows: Rows, box: Floats, expansion: Expansion) -> PointUse:
    points, place, share = expansion.points, expansion.centre.place, np.zeros(len(expansion.bound))
    for row, count in enumerate(rows.row_counts):
        base, mass = base_point(rows, row), expansion.anchors.mass[row]
        share[base] = 1.0 if count > 0 else 0.0
        for cell in range(rows.first_cell[row], rows.first_cell[row + 1]):
            point, beyond = cell_point(rows, cell), max(place[cell] - box[LOWER, place_quantity(rows, cell)], 0.0)
            share[point], mass = beyond / points.amount[point], mass + beyond
            share[base] = max(share[base] - points.shared[point] * share[point], 0.0)
        for point in range(base, base_point(rows, row + 1) if count > 0 else base):
            share[point] /= mass
    doubt = share.copy()
    for point in range(len(doubt)):
        doubt[point] *= expansion.bound[point] - expansion.central[point]
    return PointUse(share, doubt)


@subroutine
def _lines(diagram: Diagram, table: LaneTable, layer: int) -> LaneTable:
    """A layer's part of a table that has a line for each context, and after each layer one for the dead end."""
    return table[diagram.first_context[layer] + layer : diagram.first_context[layer + 1] + layer + 1]


@subroutine
def _carry(
    diagram: Diagram, rows: Rows, expansion: Expansion, point: int, context: int, flow: float, imbalance: Floats
) -> None:
    """Move flow out of a context, as the point's weights share it among the states."""
    anchors, points, row, layer = (
        expansion.anchors,
        expansion.points,
        diagram.row[context],
        expansion.points.layer[point],
    )
    states, cell = diagram.layout.states[layer], rows.first_cell[row]
    edge = diagram.first_edge[layer] + (context - diagram.first_context[layer]) * states
    for state in range(states):
        base = (
            anchors.mass[row] * anchors.theta[cell + state] if rows.row_counts[row] > 0 else anchors.lower[cell + state]
        )
        moved = flow * (points.shared[point] * base + (points.amount[point] if state == points.state[point] else 0.0))
        imbalance[context] -= moved
        imbalance[diagram.successor[edge + state]] += moved


@kernel
def _flow_imbalance(diagram: Diagram, rows: Rows, expansion: Expansion, share: Floats, chosen: Ints) -> Floats:
    """By context, what flows in less what flows out, if the `chosen` points have their worst flows.

    The other points keep the flows of the centre, which balance.
    """
    anchors, flows, points, usual = expansion.anchors, expansion.flows, expansion.points, expansion.usual
    imbalance = np.zeros(len(usual))
    layers = points.layer[chosen[-1]] + 1 if len(chosen) else 0
    for stop in range(len(chosen), 0, -BATCH):
        batch, lines = chosen[max(stop - BATCH, 0) : stop], diagram.first_context[layers] + layers
        values, worst, last_layer = lane_table(lines), lane_table(lines), points.layer[batch[-1]]
        for layer in range(last_layer, -1, -1):
            own = _lines(diagram, values, layer)
            if layer < last_layer:
                step_back(diagram, anchors, flows, layer, _lines(diagram, values, layer + 1), own)
            for lane, point in enumerate(batch):
                if points.layer[point] == layer:
                    start_column(diagram, expansion.terms, points, point, own[:, lane])
        worst[0] = 1.0
        for layer in range(last_layer):
            later, leaving = _lines(diagram, values, layer + 1), _lines(diagram, worst, layer + 1)
            step_forward(diagram, anchors, flows, layer, later, _lines(diagram, worst, layer), leaving)
        for lane, point in enumerate(batch):
            layer = points.layer[point]
            for context in range(diagram.first_context[layer], diagram.first_context[layer + 1]):
                if diagram.row[context] == points.group[point]:
                    change = worst[context + layer, lane] - usual[context]
                    _carry(diagram, rows, expansion, point, context, share[point] * change, imbalance)
    return imbalance


@kernel
def _steered_optimism(diagram: Diagram, expansion: Expansion, imbalance: Floats, step: float) -> Floats:
    """A context's value is passed back to those before it, so their imbalances are passed on to it."""
    value, choice, theta = expansion.values.value, expansion.values.choice, expansion.theta
    optimism, edge = expansion.centre.optimism.copy(), 0
    for layer, states in enumerate(diagram.layout.states):
        for context in range(diagram.first_context[layer], diagram.first_context[layer + 1]):
            cell, best, slope = diagram.layout.first_cell[diagram.row[context]], edge, imbalance[context]
            for other in range(edge, edge + states):
                best = other if value[diagram.successor[other]] > value[diagram.successor[best]] else best
            lift = optimism[context] * choice[context]
            lead = value[diagram.successor[best]] - value[context] + lift
            pull = lift / max(lead, choice[context]) if choice[context] > 0 else 0.0
            imbalance[diagram.successor[best]] += slope * pull
            for state in range(states):
                imbalance[diagram.successor[edge + state]] += slope * (1 - pull) * theta[cell + state]
            if abs(slope) > 0:
                moved = optimism[context] - step * slope / (abs(slope) + _SMALL_IMBALANCE * expansion.usual[context])
                optimism[context] = min(max(moved, _LEAST_OPTIMISM), _MOST_OPTIMISM)
            edge += states
    return optimism


def recentred(
    diagram: Diagram, rows: Rows, expansion: Expansion, use: PointUse, target: Floats, step: float, work: int
) -> tuple[Centre, int]:
    """The centre, moved by a step towards a `target` place, and down the gradient; and the work it took."""
    place, optimism = expansion.centre
    place = place + step * (target - place)
    batches = min(_BATCHES, work // (3 * BATCH * column_work(diagram, len(diagram.layout.states) - 1))) if work else 0
    if not batches or len(optimism) > _MOST_CONTEXTS:
        return Centre(place, optimism), 0
    chosen = np.flatnonzero(use.share > 0)
    chosen = np.sort(chosen[np.argsort(-use.doubt[chosen], kind="stable")[: batches * BATCH]])
    imbalance = _flow_imbalance(diagram, rows, expansion, use.share, chosen)
    work = 3 * BATCH * sum(column_work(diagram, layer) for layer in expansion.points.layer[chosen[::-BATCH]].tolist())
    return Centre(place, _steered_optimism(diagram, expansion, imbalance, _OPTIMISM_PACE * step)), work
