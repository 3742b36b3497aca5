"""One node of the branch and bound: cut off the priors of a box at which E[payoff · 1_evidence] + constant ≤ 0."""

from typing import NamedTuple

import numpy as np

from credalopt.inference.compile.diagram import Diagram
from credalopt.inference.compile.intervals import LOWER, UPPER, local_bound
from credalopt.networks.global_idm.branching.reduced_costs import cut_off_by_reduced_cost
from credalopt.networks.global_idm.branching.steering import branching_scores
from credalopt.networks.global_idm.model import Model, Rows
from credalopt.networks.global_idm.relaxation.box import (
    narrow,
    propagate,
    row_quantity,
    theta_quantity,
    thetas,
    view,
)
from credalopt.networks.global_idm.relaxation.centre import Centre
from credalopt.networks.global_idm.relaxation.envelopes import envelop
from credalopt.networks.global_idm.relaxation.expansion import Expansion
from credalopt.networks.global_idm.relaxation.master import CAPACITY, RELAXATION, Master, base_planes, maximise, restart
from credalopt.networks.global_idm.relaxation.rates import add_rate_planes
from credalopt.networks.global_idm.relaxation.simplex import CONSTRAINTS, VARIABLES, WORK
from credalopt.support.arrays import Floats, Ints
from credalopt.support.kernels import kernel, subroutine
from credalopt.support.tolerances import OUTWARD

# A quantity is probed if it has this share of the top score, with planes held to this share of the bound.
_LEAST_SCORE = 0.003
_PROBE_SLACK = 0.02


class Start(NamedTuple):
    """Hints for a relaxation, which is valid for any: its centre, a prior to draw the first planes at, and vertices."""

    centre: Centre
    prior: Floats
    vertices: Ints


class Round(NamedTuple):
    """`bound` holds for the box as it was given. If it is positive: the relaxation's best point, and the scores."""

    bound: float
    vertices: Ints
    weights: Floats
    prior: Floats
    theta: Floats
    scores: Floats


@subroutine
def _note_reached_sides(model: Model, box: Floats, prior: Floats, reached: Floats) -> None:
    """Mark the sides of the box that this prior is close to: optimising would not move them."""
    rows = model.rows
    for row in range(len(rows.row_counts)):
        first, last, total = rows.first_cell[row], rows.first_cell[row + 1], 0.0
        for cell in range(first, last + 1):
            quantity, amount = (cell, prior[cell]) if cell < last else (row_quantity(rows, row), total)
            total += amount
            near = 0.05 * (box[UPPER, quantity] - box[LOWER, quantity]) + 1e-9 * rows.sample_size
            if amount <= box[LOWER, quantity] + near:
                reached[LOWER, quantity] = 1
            if amount >= box[UPPER, quantity] - near:
                reached[UPPER, quantity] = 1


@kernel
def is_open(diagram: Diagram, rows: Rows, box: Floats, payoff: Floats, constant: float) -> bool:
    """Narrow the box by its sums, and say whether the local bound leaves room for a positive excess in it."""
    if not propagate(rows, box):
        return False
    lower, upper = thetas(rows, box)
    return not local_bound(diagram, lower, upper, payoff) + constant <= 0  # NaN proves nothing


@kernel
def contract(
    model: Model,
    master: Master,
    box: Floats,
    expansion: Expansion,
    constant: float,
    start: Start,
    probes: int,
    work: int,
) -> Round:
    """Relax; then narrow the box in place, optimising up to `probes` quantities, those of the highest scores."""
    rows, size = model.rows, master.tableau.size
    first_theta, work_limit = theta_quantity(rows, 0), size[WORK] + work
    envelopes = envelop(rows, box, expansion)
    add_rate_planes(model, box, expansion, envelopes)
    base = base_planes(rows, envelopes, start.prior, expansion.values.value[0] + constant + expansion.margin)
    restart(model, base, master, start.vertices)
    best = maximise(model, envelopes, base, master, box, RELAXATION, 1.0, 0.0, work_limit)
    if best.bound <= 0:
        return Round(0.0, start.vertices, best.weights, best.prior, best.prior, best.prior)

    theta, shares = branching_scores(model, box, expansion, envelopes, best.prior)
    tried = master.vertices[: len(best.weights)].copy()
    result = Round(best.bound * base.unit, tried, best.weights, best.prior, theta, shares)
    if not best.bound < np.inf:
        return result
    cut_off_by_reduced_cost(model, box, best.price, best.bound * (1 + 1e-9) + OUTWARD)
    reached, waiting, top_score = np.zeros((2, first_theta)), shares.copy(), 0.0
    _note_reached_sides(model, box, best.prior, reached)
    for _ in range(probes):
        quantity = 0
        for other in range(first_theta):
            quantity = other if waiting[other] > waiting[quantity] else quantity
        top_score = max(top_score, waiting[quantity])
        if waiting[quantity] <= _LEAST_SCORE * top_score or size[WORK] > work_limit:
            break
        waiting[quantity] = 0.0
        for side in range(2):
            if reached[side, quantity]:
                continue
            if max(size[CONSTRAINTS], size[VARIABLES]) > CAPACITY // 2:
                restart(model, base, master, start.vertices)
            sign, slack = 1.0 if side == UPPER else -1.0, _PROBE_SLACK * result.bound
            outcome = maximise(model, envelopes, base, master, box, quantity, sign, slack, work_limit)
            limit = outcome.bound * rows.sample_size
            lowest, highest = (0.0, limit) if side == UPPER else (-limit, rows.sample_size)
            narrow(view(box, 0, first_theta), quantity, lowest, highest, OUTWARD * rows.sample_size)
            if box[LOWER, quantity] > box[UPPER, quantity]:
                return result
            _note_reached_sides(model, box, outcome.prior, reached)
    return result
