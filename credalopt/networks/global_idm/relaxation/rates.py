"""Cancellation within the relaxation: bounds on a point's *rate*, its value over the mass, in a row that has sources.

Weight in such a row also raises its flow, through its parent clique. So the flow and the mass N_ij + α_ij may each vary
severalfold while their ratio hardly moves. Bounds on that ratio give the row a plane, even where it has no data.
"""

import numpy as np

from credalopt.inference.compile.intervals import LOWER, UPPER, fill_row
from credalopt.networks.global_idm.model import Model
from credalopt.networks.global_idm.relaxation.box import row_priors, row_quantity
from credalopt.networks.global_idm.relaxation.envelopes import Envelopes
from credalopt.networks.global_idm.relaxation.expansion import Expansion, base_point, breakpoint_of, interpolate
from credalopt.networks.global_idm.relaxation.priced_pass import (
    Flows,
    dead_line,
    layer_values,
    start_column,
    step_back,
)
from credalopt.support.arrays import Floats, Ints
from credalopt.support.compiling.lanes import BATCH
from credalopt.support.kernels import kernel, subroutine
from credalopt.support.tolerances import OUTWARD

# A row with more data than so many times its most weight has a mass that hardly varies.
_MOST_DATA = 10
# The most edges, times bounds, that one relaxation spends on rates.
_WORK = 10_000_000


@subroutine
def _per_mass(total: float, least_mass: float, most_mass: float) -> float:
    """A rate r with  total <= r · mass  for every mass in the range."""
    if total > 0:
        return total / least_mass
    return total / most_mass if most_mass > 0 else 0.0


@subroutine
def _source_shares(model: Model, box: Floats, masses: Floats) -> Floats:
    """LOWER and UPPER bounds on each source's share of its row's mass."""
    separators, counts = model.separators, model.rows.counts
    shares = np.zeros((2, len(separators.source)))
    for row in range(masses.shape[1]):
        first, last = separators.first_source[row], separators.first_source[row + 1]
        lowest, highest = 0.0, 0.0
        for cell in separators.source[first:last]:
            lowest += counts[cell] + box[LOWER, cell]
            highest += counts[cell] + box[UPPER, cell]
        for place in range(first, last):
            cell = separators.source[place]
            low, high = counts[cell] + box[LOWER, cell], counts[cell] + box[UPPER, cell]
            largest = min(masses[UPPER, row], highest * (1 + OUTWARD) - high + low)
            smallest = max(masses[LOWER, row], lowest * (1 - OUTWARD) - low + high)
            shares[LOWER, place] = (1 - OUTWARD) * low / largest if low > 0 else 0.0
            shares[UPPER, place] = min((1 + OUTWARD) * high / smallest, 1.0) if smallest > 0 else 1.0
    return shares


@subroutine
def _mixed_rate(model: Model, row: int, shares: Floats, source_rates: Floats, scratch: Floats) -> float:
    """The largest mean of the sources' rates."""
    first, last = model.separators.first_source[row], model.separators.first_source[row + 1]
    for place in range(first, last):
        if source_rates[place] == np.inf:
            return np.inf
    return fill_row(shares[LOWER], shares[UPPER], first, last, source_rates, scratch)


@subroutine
def _flow_rates(model: Model, masses: Floats, shares: Floats, least_flow: Floats, most_flow: Floats) -> Floats:
    """For each row, rates r with  -flow <= r[LOWER] · mass  and  flow <= r[UPPER] · mass."""
    diagram, rows, separators = model.diagram, model.rows, model.separators
    rates, source_rates, scratch = (
        np.zeros(masses.shape),
        np.zeros(len(separators.source)),
        np.zeros(len(separators.source)),
    )
    for context, row in enumerate(diagram.row):
        rates[LOWER, row] -= least_flow[context]
        rates[UPPER, row] += most_flow[context]
    last_observed = -1
    for layer, clique in enumerate(separators.clique):
        for row in range(rows.first_row[layer], rows.first_row[layer + 1]):
            for side in range(2):
                rates[side, row] = _per_mass(rates[side, row], masses[LOWER, row], masses[UPPER, row])
                # Evidence on the way from its parent clique takes some of the flow.
                if clique >= 0 and (side == UPPER or last_observed <= clique):
                    for place in range(separators.first_source[row], separators.first_source[row + 1]):
                        source_rates[place] = rates[side, rows.row[separators.source[place]]]
                    rates[side, row] = min(rates[side, row], _mixed_rate(model, row, shares, source_rates, scratch))
        last_observed = layer if diagram.layout.observed[layer] >= 0 else last_observed
    return rates


@subroutine
def _wanted(model: Model, layer: int) -> Ints:
    """The points that the layer's planes need."""
    rows = model.rows
    wanted, count = np.zeros(base_point(rows, rows.first_row[layer + 1]), np.int64), 0
    for row in range(rows.first_row[layer], rows.first_row[layer + 1]):
        if rows.row_counts[row] <= _MOST_DATA * rows.most[row_quantity(rows, row)]:
            for point in range(base_point(rows, row) + (rows.row_counts[row] == 0), breakpoint_of(rows, row)):
                wanted[count] = point
                count += 1
    return wanted[:count]


@kernel
def bound_rates(model: Model, box: Floats, expansion: Expansion) -> Floats:
    """For each point, a rate r such that its value is at most r times its row's mass; or infinity."""
    diagram, rows, separators, points = model.diagram, model.rows, model.separators, expansion.points
    rates, work, row_count = np.full(len(points.layer), np.inf), 0, len(rows.row_counts)
    if BATCH * len(diagram.row) > _WORK:
        return rates
    totals, least_flow, most_flow = row_priors(rows, box), expansion.flows.least, expansion.most_flow
    masses = np.zeros((2, row_count))
    for row, count in enumerate(rows.row_counts):
        masses[LOWER, row], masses[UPPER, row] = count + totals.lower[row], count + totals.upper[row]
    shares = _source_shares(model, box, masses)
    flow_rates = _flow_rates(model, masses, shares, least_flow, most_flow)
    source_rates, scratch = np.zeros(len(separators.source)), np.zeros(len(separators.source))
    values, later = layer_values(diagram, len(rows.holds_all)), layer_values(diagram, len(rows.holds_all))
    # Where nothing is known of the flows, the priced pass is the local bound, and adds no constant.
    unknown = Flows(np.zeros(len(least_flow)), np.ones(row_count), np.zeros(len(least_flow)))
    for layer, clique in enumerate(separators.clique):
        wanted = _wanted(model, layer)
        for start in range(0, len(wanted) if clique >= 0 else 0, BATCH):
            work += BATCH * (diagram.first_edge[layer + 1] - diagram.first_edge[clique])
            if work > _WORK:
                return rates
            batch = wanted[start : start + BATCH]
            for lane in range(BATCH):
                start_column(diagram, expansion.terms, points, batch[lane % len(batch)], values[:, lane])
            for between in range(layer - 1, clique, -1):
                values, later = later, values
                step_back(diagram, expansion.anchors, unknown, between, later, values)
            for lane, point in enumerate(batch):
                row = points.group[point]
                for place in range(separators.first_source[row], separators.first_source[row + 1]):
                    source_rates[place] = _source_rate(
                        model, separators.source[place], values[:, lane], least_flow, most_flow, masses, flow_rates
                    )
                rates[point] = _mixed_rate(model, row, shares, source_rates, scratch)
    return rates


@subroutine
def _source_rate(
    model: Model, cell: int, best: Floats, least_flow: Floats, most_flow: Floats, masses: Floats, flow_rates: Floats
) -> float:
    """A rate for  Σ flow · best(successor along the cell)  over the contexts of the cell's row."""
    diagram, row = model.diagram, model.rows.row[cell]
    layer = model.rows.layer[row]
    first, states = diagram.first_context[layer], diagram.layout.states[layer]
    edge = diagram.first_edge[layer] + cell - model.rows.first_cell[row]
    total, sure_total, sure_flow, top = 0.0, 0.0, 0.0, -np.inf
    for context in range(first, diagram.first_context[layer + 1]):
        if diagram.row[context] == row:
            following = diagram.successor[edge + (context - first) * states] - diagram.first_context[layer + 1]
            reached = best[following] if following < dead_line(diagram, layer) else 0.0
            total += reached * (most_flow[context] if reached > 0 else least_flow[context])
            sure_total += reached * least_flow[context]
            sure_flow += least_flow[context]
            top = max(top, reached)
    least, most = masses[LOWER, row], masses[UPPER, row]
    # Or let all flow reach the top value, and take off what the sure flow loses against it.
    at_top = abs(top) * flow_rates[UPPER if top > 0 else LOWER, row]
    return min(_per_mass(total, least, most), at_top + _per_mass(min(sure_total - top * sure_flow, 0.0), least, most))


@kernel
def add_rate_planes(model: Model, box: Floats, expansion: Expansion, envelopes: Envelopes) -> None:
    rows, rates = model.rows, bound_rates(model, box, expansion)
    slope = envelopes.rate_slope
    for row, count in enumerate(rows.row_counts):
        constant = total = interpolate(rows, expansion, row, rates, slope)
        for cell in range(rows.first_cell[row], rows.first_cell[row + 1]):
            total += slope[cell]
        for cell in range(rows.first_cell[row], rows.first_cell[row + 1]):
            slope[cell] = slope[cell] + (constant if count == 0 else 0.0) if np.isfinite(total) else 0.0
            constant -= slope[cell] * envelopes.corner[cell] if count > 0 else 0.0
        if np.isfinite(total):
            envelopes.rate_constant[row] = (constant if count > 0 else 0.0) - envelopes.offset[row]
