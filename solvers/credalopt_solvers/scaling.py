"""Bring small numbers to order 1, since solvers' tolerances are absolute and their tiny coefficients are dropped.

Every factor is a power of two, so the scaled problem is exactly the same problem. One of order 1 is left alone.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from credalopt_solvers.arrays import Floats, as_csr
from credalopt_solvers.options import Options, Progress
from credalopt_solvers.problem import Problem
from credalopt_solvers.result import Result

_SMALL = 2.0**-6
_SMALLEST_UNIT = 2.0**-200
_DROPPED = 1e-9
_MOST_RESCUE = 2.0**14
_PROPAGATION_ROUNDS = 30


@dataclass(frozen=True)
class Scaling:
    """`scaled` measures each column, each row and the objective of `original` in these units."""

    original: Problem
    scaled: Problem
    column_units: Floats
    row_units: Floats
    objective_unit: float

    def apply(self, options: Options) -> Options:
        start, report = options.start, options.progress
        if start is not None:
            start = np.asarray(start, dtype=np.float64) / self.column_units
            products, left, right = self.scaled.products.T
            added = products >= len(start)
            start = np.concatenate([start, start[left[added]] * start[right[added]]])

        def progress(state: Progress) -> None:
            if report:
                report(replace(state, objective=self._value(state.objective), bound=self._value(state.bound)))

        gap = options.absolute_gap / self.objective_unit
        return replace(options, start=start, absolute_gap=gap, progress=progress if report else None)

    def invert(self, result: Result) -> Result:
        problem = self.original
        x = None if result.x is None else result.x[: problem.column_count] * self.column_units
        duals = None if result.duals is None else result.duals * self.objective_unit / self.row_units
        return replace(
            result,
            x=x,
            objective=None if x is None else problem.objective_at(x),
            bound=self._value(result.bound),
            duals=duals,
            reduced_costs=None if duals is None else problem.cost - duals @ problem.matrix,
        )

    def _value(self, scaled: float | None) -> float | None:
        return None if scaled is None else scaled * self.objective_unit + self.original.offset - self._kept_offset

    @property
    def _kept_offset(self) -> float:
        return self.scaled.offset * self.objective_unit


def scale(problem: Problem) -> Scaling:
    sizes = np.maximum(np.abs(problem.lower), np.abs(problem.upper))
    columns = np.ones(problem.column_count)
    if len(problem.products):
        sizes = _implied_sizes(problem, sizes)
        columns = _units(sizes)
        columns[problem.integer] = columns[problem.logs] = columns[problem.entropies] = 1.0
    matrix = problem.matrix.copy()
    matrix.data *= columns[matrix.indices]
    rows = _row_units(problem, matrix, sizes / columns)
    cost = problem.cost * columns
    objective = float(_units(np.abs(cost).max(initial=0.0, keepdims=True))[0])
    if objective == 1 and (columns == 1).all() and (rows == 1).all():
        return Scaling(problem, problem, columns, rows, objective)
    matrix.data /= np.repeat(rows, np.diff(matrix.indptr))
    scaled = replace(
        problem,
        cost=cost / objective,
        # A constant far above a tiny objective would drown it.
        offset=problem.offset if objective == 1 else 0.0,
        lower=problem.lower / columns,
        upper=problem.upper / columns,
        matrix=matrix,
        row_lower=problem.row_lower / rows,
        row_upper=problem.row_upper / rows,
    )
    return Scaling(problem, _with_product_factors(scaled, columns), columns, rows, objective)


def _units(sizes: Floats) -> Floats:
    """The power of two just above each small size, and 1 for the others."""
    small = (sizes > 0) & (sizes < _SMALL)
    return np.exp2(np.ceil(np.log2(np.where(small, np.maximum(sizes, _SMALLEST_UNIT), 1.0))))


def _implied_sizes(problem: Problem, sizes: Floats) -> Floats:
    """How large each column can be, given the products and equations. It only guides the choice of units."""
    equal = problem.row_lower == problem.row_upper
    equations = problem.matrix[np.flatnonzero(equal)].tocoo()
    equations.eliminate_zeros()
    (row, column), weights = equations.coords, np.abs(equations.data)
    constants = np.abs(problem.row_lower[equal])
    product, left, right = problem.products.T
    for _ in range(_PROPAGATION_ROUNDS):
        terms = weights * sizes[column]
        unbounded = np.isinf(terms)
        terms[unbounded] = 0.0
        # The margin keeps the subtraction from cancelling small terms to nothing.
        others = (constants + np.bincount(row, terms, len(constants)))[row] * (1 + 1e-12) - terms
        others[np.bincount(row, unbounded, len(constants))[row] > unbounded] = np.inf
        implied = sizes.copy()
        np.minimum.at(implied, column, others / weights)
        with np.errstate(invalid="ignore"):
            np.fmin.at(implied, product, sizes[left] * sizes[right])
        if (implied >= sizes / 2).all():
            break
        sizes = implied
    return sizes


def _row_units(problem: Problem, matrix: "sparse.csr_array[np.float64]", sizes: Floats) -> Floats:
    rows = np.repeat(np.arange(problem.row_count), np.diff(matrix.indptr))
    weights = np.abs(matrix.data)
    largest = np.maximum(np.maximum(problem.row_lower, -problem.row_upper), 0.0)
    np.maximum.at(largest, rows, weights)
    units = _units(largest)
    # A coefficient that would be dropped still matters if its column can be large.
    weights /= units[rows]
    at_risk = np.flatnonzero((weights <= _DROPPED) & (weights * _MOST_RESCUE > 2 * _DROPPED))
    at_risk = at_risk[weights[at_risk] * sizes[matrix.indices[at_risk]] > _DROPPED]
    rescue = np.ones(problem.row_count)
    np.minimum.at(rescue, rows[at_risk], np.exp2(np.floor(np.log2(weights[at_risk] / (2 * _DROPPED)))))
    return units * rescue


def _with_product_factors(problem: Problem, units: Floats) -> Problem:
    """Where a product's unit is not that of its factors, add a column for their product and a row that converts it."""
    product, left, right = problem.products.T
    factors = units[left] * units[right] / units[product]
    uneven = np.flatnonzero(factors != 1)
    count, factors = len(uneven), factors[uneven]
    added = problem.column_count + np.arange(count)
    shape = (count, problem.column_count + count)
    values = np.column_stack([np.ones(count), -factors]).ravel()
    links = sparse.csr_array(
        (values, np.column_stack([product[uneven], added]).ravel(), 2 * np.arange(count + 1)), shape
    )
    widened = sparse.hstack([problem.matrix, sparse.csr_array((problem.row_count, count))], format="csr")
    products = problem.products.copy()
    products[uneven, 0] = added
    zeros = np.zeros(count)
    return replace(
        problem,
        cost=np.append(problem.cost, zeros),
        lower=np.append(problem.lower, zeros - np.inf),
        upper=np.append(problem.upper, zeros + np.inf),
        integer=np.append(problem.integer, zeros.astype(bool)),
        matrix=as_csr(sparse.vstack([widened, links], format="csr")),
        row_lower=np.append(problem.row_lower, zeros),
        row_upper=np.append(problem.row_upper, zeros),
        products=products,
    )
