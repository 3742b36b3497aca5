import doctest
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from credalopt_solvers import Options, ProblemBuilder, SolverRefusal
from credalopt_solvers import builder as builder_module
from tests.solvers import problems


def test_docstring_example():
    assert doctest.testmod(builder_module) == (0, 6)


def test_rows_broadcast_and_repeated_columns_add_up():
    builder = ProblemBuilder()
    x = builder.add_variables("x", (2, 2), upper=[1, 2])
    y = builder.add_variables("y", integer=True)
    assert builder.add_row([y, y, x[0, 0]], [1, 2, 0], upper=7) == 0
    assert builder.add_rows(x.T, [1, -1], lower=[3, 4]).tolist() == [1, 2]
    assert builder.add_matrix_rows(sparse.coo_array([[5, 6]]), x[1, ::-1], lower=0, upper=0).tolist() == [3]
    builder.maximize([y, y], offset=1)
    problem = builder.build()
    expected = [[0, 0, 0, 0, 3], [1, 0, -1, 0, 0], [0, 1, 0, -1, 0], [0, 0, 6, 5, 0]]
    assert (problem.matrix.toarray().tolist(), problem.matrix.nnz) == (expected, 7)
    assert problem.row_lower.tolist() == [-np.inf, 3, 4, 0]
    assert problem.upper.tolist() == [1, 2, 1, 2, np.inf]
    assert problem.cost.tolist() == [0, 0, 0, 0, 2]
    assert problem.column_names() == ["x[0,0]", "x[0,1]", "x[1,0]", "x[1,1]", "y"]
    assert problem.features == {"integers"}
    assert problem.with_objective(x[1], [7, 8]).cost.tolist() == [0, 0, 7, 8, 0]


def test_built_problem_is_untouched_by_later_steps():
    builder = ProblemBuilder()
    x = builder.add_variables("x", 2)
    first = builder.build()
    builder.set_bounds(x, 1, 2)
    builder.add_variables("x", 1)
    assert first.lower.tolist() == [0, 0]
    assert builder.build().lower.tolist() == [1, 1, 0]
    assert len(set(builder.build().column_names())) == 3


def test_products_take_their_bounds_from_their_factors():
    builder = ProblemBuilder()
    x = builder.add_variables("x", 3, lower=[-2, 0, 3], upper=[1, np.inf, 4])
    lower, upper = builder.bounds(builder.add_products("w", x[[0, 1]], x[2]))
    assert lower == pytest.approx([-8, 0])
    assert upper == pytest.approx([4, np.inf])


def test_violation_sees_every_kind_of_constraint():
    assert problems.small_lp().violation(np.array([3.0, 2, 3, 1])) == 1
    assert problems.two_hills().violation(np.array([1.0, 3])) == 2
    assert problems.knapsack()[0].violation(np.eye(18)[0] / 4) == 0.25
    assert problems.likelihood()[0].violation(np.array([0.5, 0.25, 0.25, 0, -9, -9])) == pytest.approx(np.log(2))
    assert problems.entropy()[0].violation(np.array([1.0, 0, 0, 0, 0.5, 0])) == 0.5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cost": np.ones(3)}, "`cost` has shape"),
        ({"lower": np.full(4, np.nan)}, "`lower` holds NaN"),
        ({"cost": np.full(4, np.inf)}, "must be finite"),
        ({"products": np.array([[0, 1, 4]])}, "outside 0 to 3"),
        ({"logs": np.array([[0.5, 1]])}, "must be integers"),
    ],
)
def test_malformed_problem_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        replace(problems.small_lp(), **change)


def test_row_on_an_unknown_column_is_refused():
    builder = ProblemBuilder()
    builder.add_row([builder.add_variables("x"), -1], upper=1)
    with pytest.raises(ValueError, match="outside 0 to 0"):
        builder.build()


@pytest.mark.parametrize(
    "option",
    [{"time_limit": -1}, {"relative_gap": np.nan}, {"feasibility_tolerance": 1e-11}, {"threads": 0}, {"seed": -1}],
)
def test_bad_option_is_refused(option):
    with pytest.raises(SolverRefusal, match=next(iter(option))):
        Options(**option)
