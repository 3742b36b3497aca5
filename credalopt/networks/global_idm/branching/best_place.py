"""Where in a small box the centre errs least. This steers, and proves nothing.

The place of a cell weighs the two inequalities of McCormick (1976) on the product of its change and its sensitivity.
"""

import numpy as np

from credalopt.inference.compile.intervals import LOWER, UPPER
from credalopt.networks.global_idm.branching.contraction import Round
from credalopt.networks.global_idm.model import Model
from credalopt.networks.global_idm.relaxation.expansion import Expansion
from credalopt.networks.global_idm.relaxation.priced_pass import Columns, bound_columns, column_work
from credalopt.support.arrays import Floats
from credalopt.support.compiling.lanes import BATCH

# A cell nearer than this share of its range to one end stays where it is.
_NEAR_END = 0.02


def best_place(model: Model, box: Floats, expansion: Expansion, found: Round, work: int) -> tuple[Floats, int]:
    """For the relaxation's best point, each cell at an end of its range or at that point; and the work it took."""
    diagram, rows, cells = model.diagram, model.rows, len(model.rows.counts)
    has_data, prior = rows.row_counts[rows.row] > 0, found.prior[:cells]
    place, ends = np.where(has_data, prior, found.theta), np.where(has_data, box[:, :cells], box[:, -cells:])
    distance = np.abs(place - ends)
    inner = np.flatnonzero(distance.min(axis=0) > _NEAR_END * (ends[UPPER] - ends[LOWER]))
    spent = -(-2 * len(inner) // BATCH) * BATCH * column_work(diagram, len(rows.total) - 1)
    if not 0 < spent <= work:
        return place, 0
    both, signs = np.repeat(inner, 2), np.tile([-1.0, 1.0], len(inner))
    row, bounds = rows.row[both], np.full(len(both), np.inf)
    columns = Columns(rows.layer[row], row, both - rows.first_cell[row], np.zeros(len(both)), signs)
    bound_columns(diagram, expansion.anchors, expansion.flows, expansion.terms, columns, np.arange(len(both)), bounds)
    # How far the sensitivity at the point lies from its two bounds, and what a centre at each end would err by.
    doubt = (bounds - signs * found.sensitivity[both]).reshape(-1, 2).T
    error = distance[:, inner] * doubt[::-1]
    mass = (rows.row_counts + np.bincount(rows.row, prior))[row[::2]]
    # At a breakpoint, the error is the doubt squared over 8 times the curvature.
    breaks = has_data[inner] & (doubt.max(axis=0) ** 2 * mass < 8 * found.sensitivity[inner] * error.min(axis=0))
    place[inner] = np.where(breaks, place[inner], ends[error.argmin(axis=0), inner])
    return place, spent
