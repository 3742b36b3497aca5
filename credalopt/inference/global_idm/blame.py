"""Which quantities of a box make its relaxation too high at a point. This steers the search, and proves nothing."""

import numpy as np

from credalopt.inference.global_idm.ascent import posterior_rows
from credalopt.inference.global_idm.box import LOWER, UPPER
from credalopt.inference.global_idm.model import Model
from credalopt.inference.global_idm.relaxation import Envelopes, Expansion, chord_quantity, cut_at
from credalopt.inference.passes import cell_gradient, context_flows
from credalopt.support.arrays import Floats
from credalopt.support.kernels import subroutine


@subroutine
def _upstream_doubt(model: Model, box: Floats, expansion: Expansion, flow: Floats, stakes: Floats) -> Floats:
    """For each cell, how much its range widens the bounds on G of later cells, which count by their `stakes`."""
    diagram, rows, theta, value = model.diagram, model.rows, expansion.theta, expansion.value
    cells, successor = len(theta), diagram.successor
    at_stake, doubt = np.zeros(len(value)), np.zeros(cells)
    for layer in range(len(rows.holds_all) - 1, -1, -1):
        states, edge = diagram.layout.states[layer], diagram.first_edge[layer]
        for context in range(diagram.first_context[layer], diagram.first_context[layer + 1]):
            cell, later, own = rows.first_cell[diagram.row[context]], 0.0, 0.0
            for state in range(states):
                later += theta[cell + state] * at_stake[successor[edge + state]]
                own += stakes[cell + state] * abs(value[successor[edge + state]] - value[context])
            for state in range(states):
                doubt[cell + state] += flow[context] * abs(at_stake[successor[edge + state]] - later)
            at_stake[context] = later + own
            edge += states
    for cell in range(cells):
        quantity, row = chord_quantity(rows, cell), rows.row[cell]
        width = box[UPPER, quantity] - box[LOWER, quantity]
        doubt[cell] *= width if quantity != cell else width / (rows.row_counts[row] + box[UPPER, cells + row])
    return doubt


@subroutine
def blame(model: Model, box: Floats, expansion: Expansion, envelopes: Envelopes, prior: Floats) -> Floats:
    rows, cells = model.rows, len(model.rows.counts)
    theta = expansion.theta.copy()
    masses = posterior_rows(rows, prior, theta)
    flow = context_flows(model.diagram, theta)
    gradient = cell_gradient(model.diagram, flow, expansion.value)
    share, stakes, slopes, chord_error = np.zeros(box.shape[1]), np.zeros(cells), np.zeros(cells), 0.0
    for row, mass in enumerate(masses):
        first, last = rows.first_cell[row], rows.first_cell[row + 1]
        relaxed, central = envelopes.offset[row] + cut_at(envelopes, row, prior, slopes), 0.0
        for cell in range(first, last):
            relaxed += slopes[cell] * prior[cell]
            central += expansion.theta[cell] * gradient[cell]
        for cell in range(first, last):
            quantity = chord_quantity(rows, cell)
            point, centre = (
                (prior[cell], expansion.prior[cell]) if quantity == cell else (theta[cell], expansion.theta[cell])
            )
            scale = 1 / mass if quantity == cell else 1.0
            if mass == 0 and expansion.slope[cell] > 0:
                point = box[UPPER, quantity]
            chord = scale * (expansion.intercept[cell] + expansion.slope[cell] * point)
            relaxed -= chord
            share[quantity] = error = max(chord - scale * (point - centre) * (gradient[cell] - central), 0.0)
            spread = expansion.sensitivity[UPPER, cell] - expansion.sensitivity[LOWER, cell]
            stakes[cell] = error / spread if spread > 0 else 0.0
            chord_error += error
        share[cells + row] = max(relaxed, 0.0) if mass > 0 else 0.0

    # A chord errs by its own width times the doubt that earlier cells cause, so they take as much blame again.
    doubt, total = _upstream_doubt(model, box, expansion, flow, stakes), 1e-300
    for cell in range(cells):
        total += doubt[cell]
    for cell in range(cells):
        share[chord_quantity(rows, cell)] += chord_error * (doubt[cell] / total)
    return share
