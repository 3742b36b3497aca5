"""Upper bounds on expectations over the early layers of a diagram, for all the priors in a box.

The local bound lets every context spend all of `s`. This backward pass puts a price on the weight that a layer's rows
spend, and knows that the contexts of a row share one distribution and a limited flow. A batch of
expectations shares one pass, with a lane for each.
"""

from typing import NamedTuple

import numpy as np

from credalopt.inference.compile.diagram import Diagram
from credalopt.networks.global_idm.relaxation.anchors import Anchors
from credalopt.support.arrays import Codes, Floats, Ints
from credalopt.support.compiling.lanes import BATCH, Lanes, LaneTable, either, in_each_lane, lane_table, larger, smaller
from credalopt.support.kernels import kernel, subroutine

_PRICE_BISECTIONS = 7
# Keeps the square of a tiny value from underflowing.
_SQUARE_SCALE = 2.0**500


class Flows(NamedTuple):
    """Each context has its `least` flow, and the contexts of a row together at most the row's `spare` flow more."""

    least: Floats
    spare: Floats
    usual_surplus: Floats  # by context: the flow beyond the least at the centre, which only steers the price


class Columns(NamedTuple):
    """Functions on the contexts of one layer each, in rising order of layers.

    A function is 0 outside one group of contexts. Inside, it is  shared · common[c] + amount · (h(c·state) - h(c)).
    """

    layer: Ints
    group: Ints
    state: Ints
    shared: Floats
    amount: Floats


class Terms(NamedTuple):
    """By context, what the columns are made of."""

    group: Codes
    common: Floats
    value: Floats


class Gains(NamedTuple):
    """For one layer and each column. A state's advantage is its successor's value less their mean under the anchor."""

    sure: LaneTable  # by cell: the sum of least flow times advantage
    lead: LaneTable  # by row: the largest of those
    usual: LaneTable  # by row: the sum of usual surplus times the best advantage
    usual_square: LaneTable


@subroutine
def column_at(diagram: Diagram, terms: Terms, columns: Columns, index: int, context: int) -> float:
    layer = columns.layer[index]
    edge = diagram.first_edge[layer] + (context - diagram.first_context[layer]) * diagram.layout.states[layer]
    advantage = terms.value[diagram.successor[edge + columns.state[index]]] - terms.value[context]
    return float(columns.shared[index] * terms.common[context] + columns.amount[index] * advantage)


@subroutine
def start_column(diagram: Diagram, terms: Terms, columns: Columns, index: int, values: Floats) -> None:
    first = diagram.first_context[columns.layer[index]]
    for context in range(first, diagram.first_context[columns.layer[index] + 1]):
        inside = terms.group[context] == columns.group[index]
        values[context - first] = column_at(diagram, terms, columns, index, context) if inside else 0.0


@subroutine
def dead_line(diagram: Diagram, layer: int) -> int:
    """In an array for the contexts of the next layer, the line after them, which stands for the dead end."""
    return int(diagram.first_context[layer + 2] - diagram.first_context[layer + 1])


@subroutine
def _priced_gain(lead: Lanes, cap: Lanes, root_cost: Lanes) -> Lanes:
    """The most that  min(cap, lead · t / (mass + t)) - price · t  reaches, where  root_cost² = price · mass.

    The gain and what is left of the lead are each found directly: either may be tiny beside the lead.
    """
    least_left, most = smaller(lead, root_cost * np.sqrt(lead)), larger(cap, 0.0)
    gain, left = smaller(most, lead - least_left), larger(lead - most, least_left)
    return gain * (1 - root_cost * root_cost / either(left > 0, left, np.inf)) + smaller(cap, 0.0)


@subroutine
def layer_gains(
    diagram: Diagram, anchors: Anchors, flows: Flows, layer: int, later: LaneTable, means: LaneTable
) -> Gains:
    """Also writes each context's mean under its anchor."""
    layout, first, beyond = diagram.layout, diagram.first_context[layer], diagram.first_context[layer + 1]
    states, first_row, dead_end = layout.states[layer], layout.first_row[layer], dead_line(diagram, layer)
    rows, anchor = layout.first_row[layer + 1] - first_row, anchors.theta[layout.first_cell[first_row] :]
    sure, lead, usual, usual_square = lane_table(rows * states), lane_table(rows), lane_table(rows), lane_table(rows)
    edge = diagram.first_edge[layer]
    for context in range(first, beyond):
        row, least, surplus = diagram.row[context] - first_row, flows.least[context], flows.usual_surplus[context]
        top, mean = in_each_lane(-np.inf), in_each_lane(0.0)
        for state in range(states):
            reached, cell = later[min(diagram.successor[edge + state] - beyond, dead_end)], row * states + state
            top, mean = larger(top, reached), mean + anchor[cell] * reached
            sure[cell] += least * reached
        means[context - first], best = mean, top - mean
        usual[row] += surplus * best
        usual_square[row] += surplus * best * (best * _SQUARE_SCALE)
        edge += states
    for row in range(rows):
        mean = in_each_lane(0.0)
        for cell in range(row * states, (row + 1) * states):
            mean = mean + anchor[cell] * sure[cell]
        for cell in range(row * states, (row + 1) * states):
            sure[cell] = sure[cell] - mean
            lead[row] = larger(lead[row], sure[cell])
    return Gains(sure, lead, usual, usual_square)


@subroutine
def root_prices(diagram: Diagram, anchors: Anchors, flows: Flows, layer: int, gains: Gains) -> Lanes:
    """Square roots of prices at which the rows would spend about the budget. Any price gives a valid bound.

    A row is pictured as having either its sure lead, or with some chance that of one typical context with all its flow.
    """
    first_row, budget = diagram.layout.first_row[layer], anchors.budget[layer]
    rows = diagram.layout.first_row[layer + 1] - first_row
    sure, full, chance = lane_table(rows), lane_table(rows), lane_table(rows)
    low = high = total = in_each_lane(0.0)
    for row in range(rows):
        mass, usual = anchors.mass[first_row + row], gains.usual[row]
        if mass > 0:
            best = gains.usual_square[row] / either(usual > 0, usual * _SQUARE_SCALE, np.inf)
            typical = flows.spare[first_row + row] * best
            chance[row] = smaller(usual / either(typical > 0, typical, np.inf), 1.0)
            sure[row] = np.sqrt(mass) * np.sqrt(gains.lead[row])
            full[row] = np.sqrt(mass) * np.sqrt(gains.lead[row] + typical)
            high, total = larger(high, full[row] / mass), total + full[row]
    high = smaller(high, total / budget)
    for _ in range(_PRICE_BISECTIONS):
        inverse, spent = 2 / larger(low + high, 1e-300), in_each_lane(0.0)
        for row in range(rows):
            mass, room = anchors.mass[first_row + row], anchors.room[first_row + row]
            when_sure = smaller(larger(sure[row] * inverse - mass, 0.0), room)
            when_full = smaller(larger(full[row] * inverse - mass, 0.0), room)
            spent = spent + (when_sure + chance[row] * (when_full - when_sure))
        middle = (low + high) * 0.5
        low, high = either(spent > budget, middle, low), either(spent > budget, high, middle)
    return low


@subroutine
def step_back(
    diagram: Diagram, anchors: Anchors, flows: Flows, layer: int, later: LaneTable, values: LaneTable
) -> Lanes:
    """Write the `values` of a layer's contexts and return a constant, so that for every prior in the box

    Σ flow · later, over the next layer's contexts   ≤   Σ flow · values + constant.
    """
    layout, first, beyond = diagram.layout, diagram.first_context[layer], diagram.first_context[layer + 1]
    states, first_row, dead_end = layout.states[layer], layout.first_row[layer], dead_line(diagram, layer)
    lower, upper = anchors.lower[layout.first_cell[first_row] :], anchors.upper[layout.first_cell[first_row] :]
    later[dead_end] = 0.0
    gains = layer_gains(diagram, anchors, flows, layer, later, values)
    root_price = root_prices(diagram, anchors, flows, layer, gains)
    sure, sure_gain, constant = gains.sure, gains.usual, in_each_lane(0.0)
    for row in range(layout.first_row[layer + 1] - first_row):
        floor = excess = in_each_lane(0.0)
        for cell in range(row * states, (row + 1) * states):
            floor = floor + lower[cell] * sure[cell]
            excess = excess + (upper[cell] - lower[cell]) * larger(sure[cell], 0.0)
        cap = floor + smaller(anchors.rest[first_row + row] * gains.lead[row], excess)
        sure_gain[row] = _priced_gain(gains.lead[row], cap, root_price * np.sqrt(anchors.mass[first_row + row]))
        constant = constant + sure_gain[row]

    # A row's gain is convex in the flows, so it lies below the plane through the cases of one context taking all.
    edge = diagram.first_edge[layer]
    for context in range(first, beyond):
        row, mean = diagram.row[context] - first_row, values[context - first]
        spare = flows.spare[first_row + row]
        lead = floor = excess = in_each_lane(0.0)
        for state in range(states):
            reached, cell = later[min(diagram.successor[edge + state] - beyond, dead_end)], row * states + state
            advantage = sure[cell] + spare * (reached - mean)
            lead, floor = larger(lead, advantage), floor + lower[cell] * advantage
            excess = excess + (upper[cell] - lower[cell]) * larger(advantage, 0.0)
        cap = floor + smaller(anchors.rest[first_row + row] * lead, excess)
        gain = _priced_gain(lead, cap, root_price * np.sqrt(anchors.mass[first_row + row]))
        slope = (gain - sure_gain[row]) * (1 / spare)
        values[context - first], constant = mean + slope, constant - flows.least[context] * slope
        edge += states
    return constant + root_price * root_price * float(anchors.budget[layer])


@subroutine
def layer_values(diagram: Diagram, layers: int) -> LaneTable:
    """Room for the columns of any one of the first layers, and a line for the dead end."""
    widest = 1
    for layer in range(layers):
        widest = max(widest, diagram.first_context[layer + 1] - diagram.first_context[layer])
    return lane_table(widest + 1)


@kernel
def bound_columns(
    diagram: Diagram, anchors: Anchors, flows: Flows, terms: Terms, columns: Columns, chosen: Ints, bounds: Floats
) -> None:
    """Lower the `bounds` on Σ flow · column, for the columns that are `chosen`, in rising order."""
    layers = columns.layer[chosen[-1]] + 1 if len(chosen) else 0
    values, later = layer_values(diagram, layers), layer_values(diagram, layers)
    for stop in range(len(chosen), 0, -BATCH):
        batch, constant = chosen[max(stop - BATCH, 0) : stop], in_each_lane(0.0)
        last_layer = columns.layer[batch[-1]]
        for context in range(diagram.first_context[last_layer + 1] - diagram.first_context[last_layer]):
            values[context] = 0.0
        for layer in range(last_layer, -1, -1):
            if layer < last_layer:
                values, later = later, values
                constant = constant + step_back(diagram, anchors, flows, layer, later, values)
            for lane, index in enumerate(batch):
                if columns.layer[index] == layer:
                    start_column(diagram, terms, columns, index, values[:, lane])
        values[0] += constant
        for lane, index in enumerate(batch):
            bounds[index] = min(bounds[index], values[0, lane])


@kernel
def column_work(diagram: Diagram, layer: int) -> int:
    """What a column of this layer costs, in rough nanoseconds."""
    return int(1.3 * diagram.first_edge[layer] + 3 * diagram.layout.first_cell[diagram.layout.first_row[layer]] + 10)
