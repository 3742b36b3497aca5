"""An overestimate of E[payoff · 1_evidence] on a box, as a sum of one function for each row.

Around any centre α°,  F(α) = F(α°) + Σ (α_ijk - α°_ijk) · G_ijk(α) / (N_ij + α_ij).  Bounds on G and a chord make each
row's term at most  offset + Σ_k advantage_k · y_k / (mass + Σ y),  where y = α - corner. Its concave envelope is the
least of a family of linear *cuts*, one for each intercept.
"""

from typing import NamedTuple

import numpy as np

from credalopt.inference.diagram import Diagram
from credalopt.inference.global_idm.ascent import choose_free_rows, posterior_rows
from credalopt.inference.global_idm.box import LOWER, UPPER, fill_row, local_bound
from credalopt.inference.global_idm.model import Rows
from credalopt.inference.global_idm.sensitivity import LANES, coarse_sensitivities, refine_sensitivities
from credalopt.inference.passes import context_flows, context_values
from credalopt.support.arrays import Floats, Ints
from credalopt.support.kernels import kernel, subroutine

# The most edges, times bounds, that one relaxation spends on backward passes.
_REFINEMENT_WORK = 40_000_000
_BISECTIONS = 14
# Sums along the diagram lose far less than this share of their magnitude in each layer.
_ROUNDING = 1e-13


class Expansion(NamedTuple):
    """The centre, its values, and each cell's chord `intercept + slope · x`, where x is α, or θ in an empty row."""

    prior: Floats
    theta: Floats
    value: Floats  # by context
    sensitivity: Floats
    intercept: Floats
    slope: Floats
    margin: float  # more than rounding can have taken from the overestimate


class Envelopes(NamedTuple):
    """Each row's function. Σ y lies between `least` and `most`; no cut has an intercept below `lowest_intercept`."""

    first_cell: Ints
    corner: Floats  # by cell
    advantage: Floats  # by cell
    mass: Floats
    least: Floats
    most: Floats
    lowest_intercept: Floats
    offset: Floats


@subroutine
def _centre(diagram: Diagram, rows: Rows, box: Floats, payoff: Floats, point: Floats) -> tuple[Floats, Floats]:
    """The prior nearest to `point` in the box, and its rows. An empty row of little weight takes its best state."""
    cells = len(rows.counts)
    first_theta = cells + len(rows.row_counts)
    prior, theta = np.zeros(cells), np.zeros(cells)
    for cell in range(cells):
        prior[cell] = min(max(point[cell], box[LOWER, cell]), box[UPPER, cell])
        theta[cell] = 1 / (rows.first_cell[rows.row[cell] + 1] - rows.first_cell[rows.row[cell]])
    masses = posterior_rows(rows, prior, theta)
    free, any_empty = np.zeros(len(masses), dtype=np.bool_), False
    for row, count in enumerate(rows.row_counts):
        if count == 0:
            any_empty = True
            free[row] = box[LOWER, cells + row] == 0 and masses[row] <= box[UPPER, cells + row] / 2
    if any_empty:
        for _ in range(2):
            choose_free_rows(diagram, free, context_flows(diagram, theta), payoff, theta)
        lower, upper, merit = box[LOWER][first_theta:], box[UPPER][first_theta:], theta.copy()
        for row, count in enumerate(rows.row_counts):
            first, last = rows.first_cell[row], rows.first_cell[row + 1]
            for cell in range(first, last if count == 0 else first):
                if not lower[cell] <= theta[cell] <= upper[cell]:
                    fill_row(lower, upper, first, last, merit, theta)
    return prior, theta


@subroutine
def chord_quantity(rows: Rows, cell: int) -> int:
    """The quantity in which a cell's chord is drawn."""
    return cell if rows.row_counts[rows.row[cell]] > 0 else cell + len(rows.counts) + len(rows.row_counts)


@subroutine
def _most_useful(benefit: Floats, allowed: int, negligible: float) -> Ints:
    """The indices of at most `allowed` of the largest benefits, in falling order."""
    threshold = negligible
    while True:
        chosen, count = np.zeros(len(benefit), dtype=np.int64), 0
        for index in range(len(benefit) - 1, -1, -1):
            if benefit[index] > threshold:
                chosen[count] = index
                count += 1
        if count <= allowed:
            return chosen[:count]
        threshold = max(1.3 * threshold, 1e-300)


@kernel
def expand(diagram: Diagram, rows: Rows, box: Floats, payoff: Floats, point: Floats) -> Expansion:
    cells = len(rows.counts)
    first_theta = cells + len(rows.row_counts)
    lower, upper = box[LOWER][first_theta:], box[UPPER][first_theta:]
    prior, theta = _centre(diagram, rows, box, payoff, point)
    value = context_values(diagram, theta, payoff)
    bounds = coarse_sensitivities(diagram, lower, upper, value)

    below, above, benefit, total = np.zeros(cells), np.zeros(cells), np.zeros(2 * cells), 0.0
    for cell in range(cells):
        quantity, count = chord_quantity(rows, cell), rows.row_counts[rows.row[cell]]
        central = prior[cell] if count > 0 else theta[cell]
        below[cell], above[cell] = box[LOWER, quantity] - central, box[UPPER, quantity] - central
        doubt = (bounds[UPPER, cell] - bounds[LOWER, cell]) / (count if count > 0 else 1.0)
        benefit[2 * cell + LOWER], benefit[2 * cell + UPPER] = -below[cell] * doubt, above[cell] * doubt
        total += (above[cell] - below[cell]) * doubt
    allowed = _REFINEMENT_WORK // len(diagram.successor) // LANES * LANES
    wanted = _most_useful(benefit, allowed, 1e-7 * total)
    refine_sensitivities(diagram, rows, box, theta, value, wanted, bounds)

    intercept, slope = np.zeros(cells), np.zeros(cells)
    for cell in range(cells):
        at_lower = max(below[cell] * bounds[LOWER, cell], below[cell] * bounds[UPPER, cell])
        at_upper = max(above[cell] * bounds[LOWER, cell], above[cell] * bounds[UPPER, cell])
        width = above[cell] - below[cell]
        slope[cell] = (at_upper - at_lower) / width if width > 0 else 0.0
        slope[cell] = min(max(slope[cell], bounds[LOWER, cell]), bounds[UPPER, cell])  # against rounding
        at_lower = max(at_lower, at_upper - slope[cell] * width)
        intercept[cell] = at_lower - slope[cell] * box[LOWER, chord_quantity(rows, cell)]
    magnitudes = payoff.copy()
    for end in range(len(payoff)):
        magnitudes[end] = abs(payoff[end])
    magnitude = local_bound(diagram, lower, upper, magnitudes) + context_values(diagram, theta, magnitudes)[0]
    return Expansion(prior, theta, value, bounds, intercept, slope, _ROUNDING * len(rows.holds_all) * magnitude)


@kernel
def envelop(rows: Rows, box: Floats, intercept: Floats, slope: Floats) -> Envelopes:
    cells, row_count = len(rows.counts), len(rows.row_counts)
    lower, upper = box[LOWER][cells + row_count :], box[UPPER][cells + row_count :]
    corner, advantage, scratch = box[LOWER][:cells].copy(), slope.copy(), np.zeros(cells)
    mass, least, most = np.zeros(row_count), np.zeros(row_count), np.zeros(row_count)
    lowest_intercept, offset = np.zeros(row_count), np.zeros(row_count)
    for row, count in enumerate(rows.row_counts):
        first, last = rows.first_cell[row], rows.first_cell[row + 1]
        constant, at_corner, cornered = 0.0, 0.0, 0.0
        for cell in range(first, last):
            constant += intercept[cell]
            at_corner += slope[cell] * corner[cell]
            cornered += corner[cell]
        mass[row] = count + cornered
        least[row] = max(box[LOWER, cells + row] - cornered, 0.0)
        most[row] = max(box[UPPER, cells + row] - cornered, least[row], 1e-15 * rows.sample_size)
        if count > 0:
            shift = offset[row] = (constant + at_corner) / mass[row]
        else:
            shift = at_corner / cornered if cornered > 0 else fill_row(lower, upper, first, last, slope, scratch)
            offset[row] = constant + shift
        for cell in range(first, last):
            advantage[cell] -= shift
            if least[row] > 0:
                lowest_intercept[row] = min(
                    lowest_intercept[row], advantage[cell] * most[row] / (mass[row] + most[row])
                )
    return Envelopes(rows.first_cell, corner, advantage, mass, least, most, lowest_intercept, offset)


@subroutine
def _cut_slope(advantage: float, intercept: float, mass: float, least: float, most: float) -> tuple[float, float]:
    """The largest  advantage / (mass + total) - intercept / total  over the row's totals, and the total there."""
    best, best_total = advantage / (mass + most) - intercept / most, most
    total = least
    if 0 < intercept < advantage:
        ratio = np.sqrt(intercept / advantage)
        total = min(max(mass * ratio / (1 - ratio), least), most)
    if total > 0:
        slope = advantage / (mass + total) - intercept / total
    else:
        slope = advantage / mass if intercept == 0 and mass > 0 else -np.inf
    return (slope, total) if slope > best else (best, best_total)


@kernel
def cut_at(envelopes: Envelopes, row: int, prior: Floats, slopes: Floats) -> float:
    """The row's cut that is lowest at `prior`, less its offset: write its `slopes` by cell, and return its constant."""
    first, last = envelopes.first_cell[row], envelopes.first_cell[row + 1]
    advantage, corner = envelopes.advantage, envelopes.corner
    mass, least, most = envelopes.mass[row], envelopes.least[row], envelopes.most[row]
    highest, weight = 0.0, 0.0
    for cell in range(first, last):
        if prior[cell] > corner[cell]:
            weight += prior[cell] - corner[cell]
            highest = max(highest, advantage[cell] * (most / (mass + most)) ** 2)
    # The intercept grows with the square of the total, so the bisection is on its signed root.
    low, high = -np.sqrt(-envelopes.lowest_intercept[row]), np.sqrt(highest)
    if mass == 0 and least == 0:
        high = 0.0
    for _ in range(_BISECTIONS if high > low else 0):
        middle, rate = (low + high) / 2, 1.0
        for cell in range(first, last):
            if prior[cell] > corner[cell]:
                total = _cut_slope(advantage[cell], middle * abs(middle), mass, least, most)[1]
                rate -= (prior[cell] - corner[cell]) / total
        low, high = (low, middle) if rate > 0 else (middle, high)
    constant = intercept = high * abs(high)
    for cell in range(first, last):
        slopes[cell] = _cut_slope(advantage[cell], intercept, mass, least, most)[0]
        constant -= slopes[cell] * corner[cell]
    return float(constant)
