"""What is known of the flows of all the priors in a box."""

from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from credalopt.inference.compile.diagram import Diagram
from credalopt.networks.global_idm.relaxation.anchors import Anchors
from credalopt.networks.global_idm.relaxation.priced_pass import (
    Columns,
    Flows,
    Terms,
    bound_columns,
    column_work,
)
from credalopt.support.arrays import Floats, Ints
from credalopt.support.compiling.lanes import BATCH
from credalopt.support.kernels import kernel
from credalopt.support.tolerances import LAYER_ROUNDING

_Count = TypeVar("_Count", int, Ints)

# A row's spare flow is at least this share of its flow, since it is divided by.
_LEAST_SPARE = 1e-9
_WORK_BETWEEN_PAUSES = 50_000_000
# The flows take up the new limits once those have cost so much for each edge.
_FLOW_WORK = 30


class FlowLimits(NamedTuple):
    """Limits that were proved for a wider box."""

    least: Floats  # by context
    most: Floats  # by row


def no_flow_limits(diagram: Diagram) -> FlowLimits:
    return FlowLimits(np.zeros(len(diagram.row)), np.ones(diagram.layout.first_row[-1]))


@kernel
def bound_flows(diagram: Diagram, anchors: Anchors, limits: FlowLimits, usual: Floats) -> tuple[Flows, Floats]:
    """The flows as the priced pass takes them, and each context's most flow."""
    layout, successor, edge = diagram.layout, diagram.successor, 0
    least, most, surplus = np.zeros(len(usual)), np.zeros(len(usual)), np.zeros(len(usual))
    spare, sure = np.zeros(len(limits.most)), np.zeros(len(limits.most))
    least[0] = most[0] = 1.0
    for layer, states in enumerate(layout.states):
        contexts = range(diagram.first_context[layer], diagram.first_context[layer + 1])
        for context in contexts:
            least[context] = max(least[context], limits.least[context])
            surplus[context] = max(usual[context] - least[context], 0.0)
            sure[diagram.row[context]] += least[context]
            spare[diagram.row[context]] += most[context]
        for row in range(layout.first_row[layer], layout.first_row[layer + 1]):
            total = min(spare[row], limits.most[row])
            spare[row] = max(total - sure[row], 0.0) + _LEAST_SPARE * total + 1e-300
        for context in contexts:
            cell = layout.first_cell[diagram.row[context]]
            most[context] = min(most[context], least[context] + spare[diagram.row[context]])
            for state in range(states):
                least[successor[edge + state]] += least[context] * anchors.lower[cell + state]
                most[successor[edge + state]] += most[context] * anchors.upper[cell + state]
            edge += states
    return Flows(least, spare, surplus), most


def _whole_batches(columns: _Count) -> _Count:
    return -(-columns // BATCH) * BATCH


def narrow_flow_limits(
    diagram: Diagram, anchors: Anchors, limits: FlowLimits, usual: Floats, work: int
) -> Iterator[int]:
    """Narrow the limits in place, first layer first, by the priced pass. Yields the work of each piece.

    All rows come before any context, and narrow layers before wide ones, for as long as `work` lasts.
    """
    layers, first_row = np.arange(len(diagram.layout.states)), diagram.layout.first_row
    all_ends = first_row, diagram.first_context
    each = np.array([column_work(diagram, layer) for layer in range(len(layers))])
    costs = np.concatenate([each * _whole_batches(np.diff(ends)[: len(layers)]) for ends in all_ends])
    in_turn = np.lexsort((costs, np.arange(len(costs)) >= len(layers)))
    affordable = np.zeros(len(costs), dtype=bool)
    affordable[in_turn] = np.cumsum(costs[in_turn]) <= work
    ones, contexts = np.ones(len(usual)), np.arange(len(diagram.row), dtype=diagram.row.dtype)
    since_update = update_work = _FLOW_WORK * len(diagram.successor)
    for layer in layers[1:]:
        for by_context in np.flatnonzero(affordable[layer :: len(layers)]):
            if since_update >= update_work:
                (flows, most), since_update = bound_flows(diagram, anchors, limits, usual), 0
            since_update += costs[by_context * len(layers) + layer]
            ends, group, sign = (diagram.first_context, contexts, -1.0) if by_context else (first_row, diagram.row, 1.0)
            groups: Ints = np.arange(ends[layer], ends[layer + 1])
            unused = np.zeros(len(groups))
            columns = Columns(np.full(len(groups), layer), groups, unused.astype(np.int64), unused + sign, unused)
            bounds, pieces = unused + np.inf, 1 + each[layer] * len(groups) // _WORK_BETWEEN_PAUSES
            for chosen in np.array_split(np.arange(len(groups)), min(pieces, _whole_batches(len(groups)) // BATCH)):
                bound_columns(diagram, anchors, flows, Terms(group, ones, ones), columns, chosen, bounds)
                yield int(each[layer] * _whole_batches(len(chosen)))
            bounds += LAYER_ROUNDING * len(layers) * np.bincount(group, most[: len(group)])[groups]
            if by_context:
                limits.least[groups] = np.maximum(limits.least[groups], -bounds)
            else:
                limits.most[groups] = np.minimum(limits.most[groups], bounds)
