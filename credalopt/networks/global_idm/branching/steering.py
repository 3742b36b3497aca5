"""Where a relaxation errs: which quantities to split. This steers, and proves nothing."""

import numpy as np

from credalopt.inference.compile.intervals import LOWER, UPPER, fill_row
from credalopt.inference.compile.passes import context_flows
from credalopt.networks.global_idm.local_search.mixture import posterior_rows
from credalopt.networks.global_idm.model import Model
from credalopt.networks.global_idm.relaxation.box import row_priors, row_quantity, thetas
from credalopt.networks.global_idm.relaxation.centre import place_quantity
from credalopt.networks.global_idm.relaxation.envelopes import Envelopes, plane_at
from credalopt.networks.global_idm.relaxation.expansion import Expansion, cell_point, interpolate
from credalopt.support.arrays import Floats
from credalopt.support.kernels import subroutine

_UPSTREAM_SHARE = 2


@subroutine
def _upstream_doubt(model: Model, box: Floats, expansion: Expansion, flow: Floats, error_rates: Floats) -> Floats:
    """For each cell, how much its range widens the bounds at later points, which count by their `error_rates`."""
    diagram, rows, theta, value = model.diagram, model.rows, expansion.theta, expansion.values.value
    cells, successor, totals = len(theta), diagram.successor, row_priors(rows, box)
    error_ahead, doubt = np.zeros(len(value)), np.zeros(cells)
    for layer in range(len(rows.holds_all) - 1, -1, -1):
        states, edge = diagram.layout.states[layer], diagram.first_edge[layer]
        for context in range(diagram.first_context[layer], diagram.first_context[layer + 1]):
            cell, later, own = rows.first_cell[diagram.row[context]], 0.0, 0.0
            for state in range(states):
                later += theta[cell + state] * error_ahead[successor[edge + state]]
                own += error_rates[cell + state] * abs(value[successor[edge + state]] - value[context])
            for state in range(states):
                doubt[cell + state] += flow[context] * abs(error_ahead[successor[edge + state]] - later)
            error_ahead[context] = later + own
            edge += states
    for cell in range(cells):
        quantity, row = place_quantity(rows, cell), rows.row[cell]
        width = box[UPPER, quantity] - box[LOWER, quantity]
        doubt[cell] *= width if quantity != cell else width / (rows.row_counts[row] + totals.upper[row])
    return doubt


@subroutine
def _advantages(model: Model, flow: Floats, value: Floats) -> Floats:
    """By cell, Σ flow · (h(c·k) - h(c))."""
    diagram, total, edge = model.diagram, np.zeros(len(model.rows.counts)), 0
    for layer, states in enumerate(diagram.layout.states):
        for context in range(diagram.first_context[layer], diagram.first_context[layer + 1]):
            cell = model.rows.first_cell[diagram.row[context]]
            for state in range(states):
                total[cell + state] += flow[context] * (value[diagram.successor[edge + state]] - value[context])
            edge += states
    return total


@subroutine
def branching_scores(
    model: Model, box: Floats, expansion: Expansion, envelopes: Envelopes, prior: Floats
) -> tuple[Floats, Floats]:
    """The rows that the relaxation has at the prior, and each quantity's share of the error."""
    rows, cells, anchors, place = model.rows, len(model.rows.counts), expansion.anchors, expansion.centre.place
    theta, slopes = expansion.theta.copy(), np.zeros(cells)
    masses, (lower, upper) = posterior_rows(rows, prior, theta), thetas(rows, box)
    for row, mass in enumerate(masses):
        if mass == 0:
            fill_row(lower, upper, rows.first_cell[row], rows.first_cell[row + 1], envelopes.advantage, theta)
    flow = context_flows(model.diagram, theta)
    advantage = _advantages(model, flow, expansion.values.value)
    share, error_rates, flow_error = np.zeros(box.shape[1]), np.zeros(cells), 0.0
    for row, mass in enumerate(masses):
        first, last, is_empty = rows.first_cell[row], rows.first_cell[row + 1], rows.row_counts[row] == 0
        error = envelopes.offset[row] + plane_at(envelopes, row, prior, slopes)
        for cell in range(first, last):
            error += slopes[cell] * prior[cell] - theta[cell] * advantage[cell]
        # The error is the doubt about the flows at the points, and the planes' distance from the row's term.
        scale, moved = 1.0 if is_empty else 1 / mass, 1e-300
        doubt = scale * interpolate(rows, expansion, row, expansion.bound, slopes)
        for cell in range(first, last):
            quantity = place_quantity(rows, cell)
            beyond = (theta[cell] if is_empty else prior[cell]) - box[LOWER, quantity]
            doubt += scale * slopes[cell] * (theta[cell] if is_empty else beyond) - theta[cell] * advantage[cell]
            spread = expansion.bound[cell_point(rows, cell)] - expansion.central[cell_point(rows, cell)]
            error_rates[cell] = scale * max(beyond, place[cell] - box[LOWER, quantity], 0.0)
            share[quantity] = error_rates[cell] * max(spread, 0.0) * (box[UPPER, quantity] - box[LOWER, quantity])
            moved += share[quantity]
        # A rate plane or a breakpoint may err less than the points do.
        kept = max(min(error, doubt), 0.0)
        for cell in range(first, last):
            share[place_quantity(rows, cell)] *= kept / moved
            error_rates[cell] = abs(theta[cell] - anchors.theta[cell]) * (kept / doubt if doubt > 0 else 0.0)
        flow_error += kept
        share[row_quantity(rows, row)] = max(error - (kept if moved > 1e-300 else 0.0), 0.0) if mass > 0 else 0.0

    # The doubt about a flow is the product of a row's own width and that of earlier cells, so those score too.
    upstream, total = _upstream_doubt(model, box, expansion, flow, error_rates), 1e-300
    for cell in range(cells):
        total += upstream[cell]
    for cell in range(cells):
        share[place_quantity(rows, cell)] += _UPSTREAM_SHARE * flow_error * (upstream[cell] / total)
    return theta, share
