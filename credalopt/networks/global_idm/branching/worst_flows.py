"""The flows at which the priced pass reaches its bounds. They steer, and prove nothing."""

import numpy as np

from credalopt.inference.compile.diagram import Diagram
from credalopt.networks.global_idm.relaxation.anchors import Anchors
from credalopt.networks.global_idm.relaxation.priced_pass import Flows, dead_line, layer_gains, root_prices
from credalopt.support.compiling.lanes import Lanes, LaneTable, either, in_each_lane, lane_table, larger, smaller
from credalopt.support.kernels import subroutine


@subroutine
def _reach(anchor: float, upper: float) -> float:
    """The share of the way from the anchor to a state that the range of its θ allows."""
    return min((upper - anchor) / max(1 - anchor, 1e-300), 1.0)


@subroutine
def _pull(lead: Lanes, root_cost: Lanes, reach: Lanes) -> Lanes:
    """The share of the way to its best state that a row goes, at this price."""
    return either(lead > 0, smaller(larger(1 - root_cost / np.sqrt(larger(lead, 1e-300)), 0.0), reach), 0.0)


@subroutine
def step_forward(
    diagram: Diagram,
    anchors: Anchors,
    flows: Flows,
    layer: int,
    later: LaneTable,
    arriving: LaneTable,
    leaving: LaneTable,
) -> None:
    """The adjoint of `step_back`: from the worst flows of a layer's contexts, add up those of the next layer's."""
    layout, first, beyond = diagram.layout, diagram.first_context[layer], diagram.first_context[layer + 1]
    states, first_row, dead_end = layout.states[layer], layout.first_row[layer], dead_line(diagram, layer)
    anchor, upper = anchors.theta[layout.first_cell[first_row] :], anchors.upper[layout.first_cell[first_row] :]
    means, rows = lane_table(beyond - first), layout.first_row[layer + 1] - first_row
    gains = layer_gains(diagram, anchors, flows, layer, later, means)
    root_price = root_prices(diagram, anchors, flows, layer, gains)
    # What the sure flow of a row's contexts is pulled to each cell, and how much of the spare flow is in use.
    sure_pull, taken = lane_table(rows * states), lane_table(rows)
    for context in range(first, beyond):
        row, edge = diagram.row[context] - first_row, diagram.first_edge[layer] + (context - first) * states
        spare, flow = flows.spare[first_row + row], arriving[context - first]
        lead = best = reach = in_each_lane(0.0)
        for state in range(states):
            reached, cell = later[min(diagram.successor[edge + state] - beyond, dead_end)], row * states + state
            advantage = gains.sure[cell] + spare * (reached - means[context - first])
            leads, lead = advantage > lead, larger(lead, advantage)
            best, reach = either(leads, state, best), either(leads, _reach(anchor[cell], upper[cell]), reach)
        surplus = flow - flows.least[context]
        pull = surplus * _pull(lead, root_price * np.sqrt(anchors.mass[first_row + row]), reach)
        taken[row] += surplus * (1 / spare)
        for state in range(states):
            cell = row * states + state
            moved = pull * either(best == state, 1 - anchor[cell], -anchor[cell])
            leaving[min(diagram.successor[edge + state] - beyond, dead_end)] += flow * anchor[cell] + moved
            sure_pull[cell] += moved * (1 / spare)
    for row in range(rows):
        lead = best = reach = in_each_lane(0.0)
        for cell in range(row * states, (row + 1) * states):
            leads, lead = gains.sure[cell] > lead, larger(lead, gains.sure[cell])
            best, reach = either(leads, cell, best), either(leads, _reach(anchor[cell], upper[cell]), reach)
        pull = (1 - taken[row]) * _pull(lead, root_price * np.sqrt(anchors.mass[first_row + row]), reach)
        for cell in range(row * states, (row + 1) * states):
            sure_pull[cell] += pull * either(best == cell, 1 - anchor[cell], -anchor[cell])
    edge = diagram.first_edge[layer]
    for context in range(first, beyond):
        for state in range(states):
            moved = flows.least[context] * sure_pull[(diagram.row[context] - first_row) * states + state]
            leaving[min(diagram.successor[edge + state] - beyond, dead_end)] += moved
        edge += states
