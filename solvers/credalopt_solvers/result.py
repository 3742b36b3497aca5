"""What a solve gives back."""

from dataclasses import dataclass
from enum import StrEnum

from credalopt_solvers.arrays import Floats


class Status(StrEnum):
    """Why the solver stopped. Whether it has a point is a separate matter."""

    OPTIMAL = "optimal"
    LOCALLY_OPTIMAL = "locally_optimal"
    INFEASIBLE = "infeasible"
    LOCALLY_INFEASIBLE = "locally_infeasible"
    UNBOUNDED = "unbounded"
    INFEASIBLE_OR_UNBOUNDED = "infeasible_or_unbounded"
    TIME_LIMIT = "time_limit"
    ITERATION_LIMIT = "iteration_limit"
    OTHER_LIMIT = "other_limit"
    CUTOFF = "cutoff"
    INTERRUPTED = "interrupted"
    INACCURATE = "inaccurate"
    ERROR = "error"


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """Every number is in the problem's own sense, and includes its offset. What the solver lacks is None.

    `x` is feasible within the solver's tolerances, and `objective` is its value. `bound` is the solver's dual bound:
    it too holds only within tolerances, whereas `safe_bound` is a proof. `duals` are the objective's rates of change
    with the rows' bounds, and `reduced_costs` equal `cost - matrix.T @ duals`. A solver that is not global
    (`is_global`) proves nothing, and gives no bound.
    """

    status: Status
    x: Floats | None = None
    objective: float | None = None
    bound: float | None = None
    duals: Floats | None = None
    reduced_costs: Floats | None = None
    is_global: bool = True
    seconds: float = 0.0
    nodes: int = 0
    iterations: int = 0
    solver: str = ""
    message: str = ""

    def __repr__(self) -> str:
        scope = "" if self.is_global else ", local"
        values = f"objective={self.objective}, bound={self.bound}, nodes={self.nodes}, seconds={self.seconds:.3g}"
        return f"Result({self.status} by {self.solver}{scope}, {values})"

    @property
    def optimal(self) -> bool:
        """Whether the point is a global optimum, within the gaps asked for."""
        return self.status is Status.OPTIMAL

    @property
    def gap(self) -> float | None:
        return None if self.objective is None or self.bound is None else abs(self.objective - self.bound)
