"""SCIP, through pyscipopt: every kind of problem, solved globally."""

import time
from typing import Any

import numpy as np
import pyscipopt
from pyscipopt.scip import Term

from credalopt_solvers.errors import SolverRefusal
from credalopt_solvers.options import Options
from credalopt_solvers.problem import Problem
from credalopt_solvers.result import Result, Status
from credalopt_solvers.solver import Capabilities, Solver
from credalopt_solvers.watching import Watch

_STATUSES = {
    "optimal": Status.OPTIMAL,
    "gaplimit": Status.OPTIMAL,
    "infeasible": Status.INFEASIBLE,
    "unbounded": Status.UNBOUNDED,
    "inforunbd": Status.INFEASIBLE_OR_UNBOUNDED,
    "timelimit": Status.TIME_LIMIT,
    "userinterrupt": Status.INTERRUPTED,
    "unknown": Status.ERROR,
}
_INFINITY = 1e20


class ScipSolver(Solver):
    name = "scip"
    capabilities = Capabilities(
        integers=True,
        products=True,
        logs=True,
        entropies=True,
        start=True,
        time_limit=True,
        progress=True,
        interrupt=True,
    )

    def version(self) -> str:
        model = pyscipopt.Model()
        return f"{model.getMajorVersion()}.{model.getMinorVersion()}.{model.getTechVersion()}"

    def run(self, problem: Problem, options: Options) -> Result:
        watch = Watch(options)
        return watch.run(lambda: _solve(problem, options, watch))


def _solve(problem: Problem, options: Options, watch: Watch) -> Result:
    started = time.perf_counter()
    model: Any = pyscipopt.Model()
    model.hideOutput()
    _configure(model, options)
    variables = _load(model, problem)
    if options.start is not None:
        start = model.createSol()
        for variable, value in zip(variables, np.asarray(options.start, dtype=float).tolist(), strict=True):
            model.setSolVal(start, variable, value)
        model.addSol(start)
    if options.time_limit is not None and "limits/time" not in options.raw:
        model.setParam("limits/time", min(max(options.time_limit - (time.perf_counter() - started), 0.0), _INFINITY))
    watch.cancel = model.interruptSolve
    try:
        model.optimizeNogil()
    finally:
        watch.cancel = lambda: None
    return _result(model, variables)


def _configure(model: Any, options: Options) -> None:
    settings: dict[str, object] = {
        # SCIP would otherwise take over Ctrl-C for the whole process.
        "misc/catchctrlc": False,
        "limits/gap": options.relative_gap,
        "limits/absgap": options.absolute_gap,
        "randomization/randomseedshift": options.seed,
    }
    if options.feasibility_tolerance is not None:
        settings["numerics/feastol"] = options.feasibility_tolerance
    for name, value in {**settings, **options.raw}.items():
        try:
            model.setParam(name, value)
        except (KeyError, LookupError, TypeError, ValueError) as error:
            raise SolverRefusal(f"SCIP rejects the option {name} = {value!r}.") from error


def _side(value: float) -> float | None:
    return value if abs(value) < _INFINITY else None


def _load(model: Any, problem: Problem) -> list[Any]:
    columns = zip(problem.lower.tolist(), problem.upper.tolist(), problem.cost.tolist(), problem.integer, strict=True)
    x = [
        model.addVar(lb=_side(lower), ub=_side(upper), obj=cost, vtype="I" if integer else "C")
        for lower, upper, cost, integer in columns
    ]
    model.addObjoffset(problem.offset)
    if problem.maximize:
        model.setMaximize()
    terms = [Term(variable) for variable in x]
    starts, indices, values = (
        part.tolist() for part in (problem.matrix.indptr, problem.matrix.indices, problem.matrix.data)
    )
    for row, (lower, upper) in enumerate(zip(problem.row_lower.tolist(), problem.row_upper.tolist(), strict=True)):
        if _side(lower) is not None or _side(upper) is not None:
            body = pyscipopt.Expr(
                {terms[indices[entry]]: values[entry] for entry in range(starts[row], starts[row + 1])}
            )
            model.addCons(pyscipopt.ExprCons(body, lhs=_side(lower), rhs=_side(upper)))
    for product, left, right in problem.products.tolist():
        model.addCons(x[left] * x[right] - x[product] == 0)
    for log, argument in problem.logs.tolist():
        model.addCons(x[log] - pyscipopt.log(x[argument]) <= 0)
    for entropy, argument in problem.entropies.tolist():
        model.addCons(x[entropy] + x[argument] * pyscipopt.log(x[argument]) <= 0)
    return x


def _result(model: Any, variables: list[Any]) -> Result:
    message = model.getStatus()
    status = _STATUSES.get(message, Status.OTHER_LIMIT)
    point = None
    if model.getNSols() > 0:
        best = model.getBestSol()
        point = np.array([model.getSolVal(best, variable) for variable in variables])
    return Result(
        status=status, x=point, bound=_side(model.getDualbound()), nodes=model.getNTotalNodes(), message=message
    )
