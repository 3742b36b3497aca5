"""What only the warm LP has, and the traps that only HiGHS sets."""

import multiprocessing

import numpy as np
import pytest

from credalopt_solvers import Options, SolverRefusal, Status, open_lp, safe_bound, solve
from tests.solvers import problems


def cut_off_optimum(seed=1, rows=60, columns=80):
    """A solved LP with new bounds that take many iterations to satisfy."""
    lp = open_lp(problems.random_lp(seed, rows, columns))
    first = lp.solve()
    lp.set_bounds(np.arange(columns), 0, 1)
    return lp, first


def test_added_row_keeps_the_basis():
    problem = problems.random_lp(1, 60, 80)
    lp = open_lp(problem)
    first = lp.solve()
    assert lp.solve().iterations == 0
    lp.add_rows(np.eye(80)[:1], first.x[0] * 0.99, first.x[0] * 0.99)
    assert 0 < lp.solve().iterations < first.iterations / 4


@pytest.mark.parametrize("seed", [0, 1])
def test_cutoff_stops_early_with_duals_that_prove_it(seed):
    lp, first = cut_off_optimum(seed)
    optimum = solve(lp.problem).objective
    cutoff = (first.objective + optimum) / 2
    result = lp.solve(cutoff=cutoff)
    assert (result.status, result.x) == (Status.CUTOFF, None)
    assert min(cutoff, optimum) <= safe_bound(lp.problem, result.duals) <= max(cutoff, optimum)
    assert lp.solve().objective == pytest.approx(optimum)


def test_iteration_limit_holds_for_one_solve():
    lp, _ = cut_off_optimum()
    result = lp.solve(iteration_limit=2)
    assert (result.status, result.iterations, result.bound) == (Status.ITERATION_LIMIT, 2, None)
    optimum = lp.solve().objective
    assert optimum <= safe_bound(lp.problem, result.duals) < np.inf


def test_long_warm_solve_is_finished_in_another_thread(monkeypatch):
    monkeypatch.setattr("credalopt_solvers.adapters.highs._UNWATCHED_ITERATIONS", 3)
    lp, _ = cut_off_optimum()
    assert lp.solve().objective == pytest.approx(solve(lp.problem).objective)


def test_lp_can_be_interrupted_and_resumed():
    answers = iter([False, True])
    lp = open_lp(problems.random_lp(1, 500, 700), options=Options(should_stop=lambda: next(answers, False)))
    assert lp.solve().status == Status.INTERRUPTED
    assert lp.solve(iteration_limit=5).status == Status.ITERATION_LIMIT


def test_time_limit_is_for_each_solve():
    lp, _ = cut_off_optimum()
    while lp._highs.getRunTime() < 0.5:
        lp.set_objective(-lp.cost)
        lp.solve()
    lp.set_objective(-lp.cost)
    assert lp.solve(time_limit=0.45).optimal


def test_infeasible_lp_recovers():
    lp = open_lp(problems.small_lp())
    lp.solve()
    lp.set_bounds([0], 2, 1)
    assert (lp.solve().status, lp.solve().x) == (Status.INFEASIBLE, None)
    lp.set_bounds([0], 0, 3)
    added = lp.add_rows([[1, 1, 0, 0]], lower=5)
    assert lp.solve().status == Status.INFEASIBLE
    lp.delete_rows(added)
    assert lp.solve().objective == pytest.approx(18)


def test_live_lps_with_different_threads_share_a_thread():
    lps = [open_lp(problems.small_lp(), options=Options(threads=threads)) for threads in (1, 2)]
    assert [lp.solve().objective for lp in lps * 3] == pytest.approx([18] * 6)


def test_only_an_lp_is_kept_live():
    with pytest.raises(SolverRefusal, match="Only an LP"):
        open_lp(problems.knapsack()[0])


def solve_knapsack():
    problem, optimum = problems.knapsack()
    assert solve(problem, "highs", Options(threads=2)).objective == pytest.approx(optimum)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_process_does_not_hang():
    solve_knapsack()
    child = multiprocessing.get_context("fork").Process(target=solve_knapsack)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
