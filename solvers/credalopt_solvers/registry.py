"""Find a solver by its name, or by what a problem needs."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from credalopt_solvers.errors import SolverRefusal
from credalopt_solvers.live_lp import LiveLP
from credalopt_solvers.options import Options
from credalopt_solvers.problem import Problem
from credalopt_solvers.result import Result
from credalopt_solvers.solver import Solver

ENTRY_POINT_GROUP = "credalopt.solvers"

_BUILT_IN = {
    "highs": "credalopt_solvers.adapters.highs:HighsSolver",
    "scip": "credalopt_solvers.adapters.scip:ScipSolver",
}


def get_solver(name: str = "auto", problem: Problem | None = None) -> Solver:
    """The solver of this name. `auto` picks one that suits the problem, or an LP solver if none is given."""
    name = name.strip()
    return _named(_automatic(problem) if name.casefold() == "auto" else name)


def solve(problem: Problem, solver: str | Solver = "auto", options: Options | None = None) -> Result:
    """Solve a problem. Several threads may call this at once."""
    return (get_solver(solver, problem) if isinstance(solver, str) else solver).solve(problem, options)


def open_lp(problem: Problem, solver: str | Solver = "auto", options: Options | None = None) -> LiveLP:
    """An LP to change and solve again, from the last basis where the library allows."""
    return (get_solver(solver) if isinstance(solver, str) else solver).open_lp(problem, options)


def _automatic(problem: Problem | None) -> str:
    if problem is None or problem.features <= {"integers"}:
        return "highs"
    return "scip"


@cache
def _named(name: str) -> Solver:
    family, _, variant = name.partition(":")
    return _adapter(family.casefold())(variant)


def _adapter(family: str) -> Callable[[str], Solver]:
    if family in _BUILT_IN:
        entry = EntryPoint(family, _BUILT_IN[family], ENTRY_POINT_GROUP)
    else:
        entry = {e.name: e for e in entry_points(group=ENTRY_POINT_GROUP)}.get(family)
        if entry is None:
            raise SolverRefusal(f"Unknown solver {family!r}. Choose from: auto, highs, scip, cvxpy:NAME, pyomo:NAME.")
    adapter = entry.load()
    return lambda variant: adapter(variant) if variant else adapter()
