import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from credalopt_solvers import LicenceLimit, Options, SolverRefusal, get_solver, list_solvers, solve
from credalopt_solvers.adapters.modelling import run_alone
from tests.solvers import problems

PLUG_IN = """
from credalopt_solvers import Capabilities, Result, Solver, Status

class Corner(Solver):
    name = "corner"
    capabilities = Capabilities(is_global=False)

    def version(self):
        return "1"

    def run(self, problem, options):
        return Result(status=Status.LOCALLY_OPTIMAL, x=problem.upper)
"""


def test_auto_picks_by_problem_class():
    convex = problems.entropy()[0]
    cases = [problems.small_lp(), problems.knapsack()[0], problems.two_hills(), convex]
    cases.append(replace(convex, integer=np.arange(6) == 0))
    assert [get_solver("auto", case).name for case in cases] == ["highs", "highs", "scip", "cvxpy:CLARABEL", "scip"]


def test_names_are_read_in_any_case():
    typed = [" HiGHS", "CVXPY:clarabel", "Pyomo:SCIP"]
    assert [get_solver(name).name for name in typed] == ["highs", "cvxpy:CLARABEL", "pyomo:scip_direct"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hihgs", "Unknown solver 'hihgs'. Choose from: auto, highs"),
        ("highs:ipm", "Write highs alone"),
        ("cvxpy:nothing", "CVXPY has no solver 'NOTHING'.*CLARABEL"),
        ("pyomo:nothing", "Pyomo has no solver 'nothing'"),
    ],
)
def test_unknown_solver_is_refused(name, message):
    with pytest.raises(SolverRefusal, match=message):
        get_solver(name)


def test_missing_solver_is_refused(monkeypatch):
    monkeypatch.setattr("credalopt_solvers.adapters.cvxpy.CvxpySolver.obstacle", lambda _: "it is not installed")
    with pytest.raises(SolverRefusal, match="cvxpy:XPRESS cannot be used here: it is not installed"):
        get_solver("cvxpy:XPRESS")


def test_size_limit_of_a_licence_is_named():
    def attempt(_):
        raise RuntimeError("Model too large for size-limited license")

    with pytest.raises(LicenceLimit, match="licence limit: Model too large"):
        run_alone("cvxpy:GUROBI", problems.small_lp(), Options(), attempt)


def test_adapter_is_added_by_an_entry_point(tmp_path, monkeypatch):
    (tmp_path / "corner_solver.py").write_text(PLUG_IN)
    metadata = tmp_path / "corner-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: corner\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[credalopt.solvers]\ncorner = corner_solver:Corner\nlost = absent:A\n")
    monkeypatch.syspath_prepend(tmp_path)
    result = solve(problems.small_lp(), "corner")
    assert (result.objective, result.is_global, result.solver) == (35, False, "corner")
    usable = {solver.name: solver.usable for solver in list_solvers()}
    assert (usable["corner"], usable["lost"]) == (True, False)
    with pytest.raises(SolverRefusal, match="fails to load"):
        get_solver("lost")


def test_command_lists_the_solvers(cli):
    listed = {solver["name"]: solver for solver in cli("solvers", "--json").json["solvers"]}
    for name in ("highs", "scip", "cvxpy:CLARABEL", "pyomo:highs"):
        assert listed[name]["usable"]
        assert listed[name]["version"]
    assert listed["scip"]["capabilities"]["products"]
    assert not listed["pyomo:ipopt"]["capabilities"]["is_global"]
    table = cli("solvers").out
    assert all(name in table for name in listed)


def test_package_imports_no_library_until_used():
    code = "import sys, credalopt_solvers.errors; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
