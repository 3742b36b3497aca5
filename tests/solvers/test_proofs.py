"""The safe bound, the relaxation and the scaling, against exact rational arithmetic."""

from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from credalopt_solvers import Options, ProblemBuilder, mccormick, safe_bound, solve
from credalopt_solvers.scaling import scale
from tests.solvers import problems

exact = np.vectorize(Fraction, otypes=[object])


@given(seed=st.integers(0, 1000), noise=st.sampled_from([0, 1e-12, 1e-3, 1e6]))
def test_safe_bound_never_passes_the_exact_dual_value(seed, noise):
    problem = problems.random_lp(seed)
    result = solve(problem)
    duals = result.duals + noise * np.random.default_rng(seed).normal(size=problem.row_count)
    sign = int(problem.sign)
    sides = np.where(sign * duals > 0, problem.row_lower, problem.row_upper)
    y = exact(np.where(np.isfinite(sides), sign * duals, 0))
    reduced = sign * exact(problem.cost) - y @ exact(problem.matrix.toarray())
    value = y @ exact(np.nan_to_num(sides)) + sum(np.minimum(-reduced, 2 * reduced)) + sign * Fraction(problem.offset)
    bound = safe_bound(problem, duals)
    assert sign * Fraction(bound) <= value
    assert sign * bound == pytest.approx(float(value), rel=1e-9, abs=1e-9)
    assert sign * bound <= sign * result.objective + 1e-9


def test_safe_bound_with_an_unbounded_column_or_useless_duals():
    builder = ProblemBuilder()
    x = builder.add_variables("x")
    builder.add_row(x, lower=1)
    builder.minimize(x)
    assert safe_bound(builder.build(), [0.5]) == pytest.approx(0.5)
    assert safe_bound(builder.build(), [2.0]) == -np.inf
    assert safe_bound(builder.build(), [np.nan]) == 0


@given(ends=st.lists(st.floats(-5, 5).map(lambda end: round(end, 3)), min_size=4, max_size=4))
def test_mccormick_cuts_off_no_true_product(ends):
    lower, upper = np.sort(np.reshape(ends, (2, 2)), axis=0)
    builder = ProblemBuilder()
    x = builder.add_variables("x", 2, lower=lower, upper=upper)
    builder.add_products("w", x[0], x)
    relaxed = mccormick(builder.build())
    assert (relaxed.features, relaxed.row_count) == (frozenset(), 8)
    sides = [(low, (low + high) / 2, high) for low, high in zip(exact(lower), exact(upper), strict=True)]
    for a, b in product(*sides):
        point = np.array([a, b, a * a, a * b])
        activity = exact(relaxed.matrix.toarray()) @ point
        assert all(relaxed.row_lower.astype(object) <= activity)
        assert all(activity <= relaxed.row_upper.astype(object))
        assert all(relaxed.lower.astype(object) <= point)
        assert all(point <= relaxed.upper.astype(object))


@pytest.mark.parametrize(("maximize", "envelope"), [(False, 5.5), (True, 6.5)])
def test_mccormick_is_the_convex_envelope(maximize, envelope):
    builder = ProblemBuilder()
    x = builder.add_variables("x", 2, lower=[1, 3], upper=[2, 5])
    builder.add_matrix_rows(np.eye(2), lower=[1.5, 4], upper=[1.5, 4])
    w = builder.add_products("w", x[0], x[1])
    assert solve(mccormick(builder.build()).with_objective(w, maximize=maximize)).objective == pytest.approx(envelope)


def test_mccormick_leaves_out_what_needs_an_infinite_bound():
    builder = ProblemBuilder()
    x = builder.add_variables("x", 2, upper=[1, np.inf])
    builder.add_products("w", x[0], x[1])
    assert mccormick(builder.build()).row_count == 2


def test_scaling_maps_points_both_ways():
    problem = replace(problems.ratio_of_products(1e-3), offset=5.0).with_objective([4], offset=5)
    point = np.array([1e-3, 1e-3, 2e-3, 1 / 3, 1e-6, 2e-6, 3e-6])
    scaling = scale(problem)
    scaled = scaling.apply(Options(start=point)).start
    assert scaled.min() > 0.05
    assert scaling.scaled.violation(scaled) < 1e-15
    result = solve(problem, options=Options(start=point))
    assert result.objective - 5 == pytest.approx(1e-6, rel=1e-4)
    assert result.bound - 5 == pytest.approx(1e-6, rel=1e-4)


def test_problem_of_order_one_is_not_scaled():
    problem = problems.ratio_of_products(0.5)
    assert scale(problem).scaled is problem
