"""The linear relaxation, kept live: families are priced in, and cuts come and go."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from credalopt.structure.cuts import Cuts, price
from credalopt.structure.parent_sets import ParentSets
from credalopt.structure.separation import Support
from credalopt.support.arrays import Flags, Floats, Ints
from credalopt.support.clock import Deadline
from credalopt_solvers import Options, Problem, Status, open_lp

Group = tuple[int, ...]

_FIRST_FAMILIES = 8
_ENTERING_FAMILIES = 6
_LEAST_GAIN = 1e-9
_LEAST_WEIGHT = 1e-7
P=dict(co=1,ub=1.0,idle=3,first=8,enter=6,pb=0,flip=1,pools=3000,age=100)
RAW = {"presolve": "off"}


@dataclass(frozen=True, eq=False)
class Solution:
    """`bound` is proved from the duals by plain arithmetic. `support` is None unless the LP was solved to the end."""

    bound: float
    value: float
    support: Support | None
    priced_out: bool


class Relaxation:
    """Values are scores less each variable's best, so that the LP's numbers are small; `offset` restores them.

    Each variable has a stand-in column, in no cut, that costs more than any graph does. So the LP is always feasible,
    and its bound falls below `floor` where no graph is left.
    """

    def __init__(self, table: ParentSets, solver: str) -> None:
        self.table, self._solver = table, solver
        self._variable_count = len(table.names)
        best_scores = table.scores[table.starts[:-1]]
        self.values = table.scores - best_scores[table.children]
        self.offset = math.fsum(best_scores)
        self.floor = float(self.values[table.starts[1:] - 1].sum()) - 1
        self.cuts = Cuts.none(self._variable_count)
        self.allowed = np.ones(len(table), dtype=bool)
        self.pool = self.cuts
        self._flips = np.zeros((0, self._variable_count), dtype=bool)
        self.solves = 0
        self.iterations = 0
        self._groups: list[Group] = []  # of the demands among the cuts, in order
        self._idle, self._duals, self._limits = np.empty(0, dtype=np.int64), np.empty(0), np.empty(0)
        leading = np.arange(len(table)) - table.starts[table.children] < P['first']
        self._open(np.flatnonzero(leading | (table.sizes == 0)))

    def _open(self, families: Ints) -> None:
        self._families, self._in_lp = families, np.zeros(len(self.table), dtype=bool)
        self._in_lp[families] = True
        self._last_used = np.full(len(families), self.solves)
        count = self._variable_count
        owners = np.concatenate([np.arange(count), self.table.children[families]])
        choose_one = sparse.csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))))
        problem = Problem(
            cost=np.concatenate([np.full(count, self.floor - 1), self.values[families]]),
            lower=np.zeros(len(owners)),
            upper=np.where(np.concatenate([np.ones(count, dtype=bool), self.allowed[families]]), P['ub'], 0.0),
            matrix=sparse.vstack([choose_one, self._rows(self.cuts, self._flips, families)]),
            row_lower=np.concatenate([np.ones(count), np.full(len(self.cuts), -np.inf)]),
            row_upper=np.concatenate([np.ones(count), self._limits - self._flips.sum(axis=1)]),
            maximize=True,
        )
        self._lp = open_lp(problem, self._solver, Options(raw=RAW))

    def shrink(self) -> None:
        self._open(self._families[(self._last_used >= self.solves - P['age']) & (self.allowed[self._families])])

    def restrict(self, allowed: Flags, demands: Sequence[Group], tidy=True) -> None:
        """From now on, use only these families, and meet these demands."""
        self.allow(allowed)
        wanted = set(demands)
        stale = np.zeros(len(self.cuts), dtype=bool)
        stale[self.cuts.is_demand] = [group not in wanted for group in self._groups]
        self._drop(stale)
        new = sorted(wanted.difference(self._groups))
        self._groups = [group for group in self._groups if group in wanted] + new
        self.add(Cuts.demanding(new, self._variable_count), tidy)

    def allow(self, allowed: Flags) -> None:
        changed = np.flatnonzero(allowed[self._families] != self.allowed[self._families])
        if len(changed):
            self._lp.set_bounds(changed + self._variable_count, 0.0, np.where(allowed[self._families[changed]], P['ub'], 0.0))
        self.allowed = allowed

    def add(self, cuts: Cuts, tidy=True) -> None:
        if not len(cuts):
            return
        idle = (self._idle > P['idle']) & ~self.cuts.is_demand
        if tidy and idle.sum() > len(self.cuts) / 10:
            self._drop(idle)
        limits = cuts.limits
        flips = cuts.flips(self.table, self._families) & bool(P['flip'])
        self._lp.add_rows(self._rows(cuts, flips, self._families), upper=limits - flips.sum(axis=1))
        self._flips = np.concatenate([self._flips, flips])
        self.cuts += cuts
        self._limits = np.concatenate([self._limits, limits])
        self._idle = np.concatenate([self._idle, np.zeros(len(cuts), dtype=np.int64)])
        self._duals = np.concatenate([self._duals, np.zeros(len(cuts))])

    def _rows(self, cuts, flips, families):
        return cuts.matrix(self.table, np.concatenate([~np.arange(self._variable_count), families]), flips)

    def _drop(self, which: Flags) -> None:
        if which.any():
            self.pool = (self.cuts[which & ~self.cuts.is_demand] + self.pool)[:P['pools']]
            self._lp.delete_rows(np.flatnonzero(which) + self._variable_count)
            self._flips = self._flips[~which]
            self.cuts, self._idle = self.cuts[~which], self._idle[~which]
            self._duals, self._limits = self._duals[~which], self._limits[~which]

    def solve(self, cutoff: float, deadline: Deadline, iteration_limit=None, probe=False) -> Solution:
        """Solve the LP once, and price in the families that would improve it."""
        result = self._lp.solve(time_limit=deadline.remaining, iteration_limit=iteration_limit, cutoff=cutoff - 1e-6 if P['co'] and cutoff > self.floor else None)
        self.solves += 1
        self.iterations += result.iterations
        if result.duals is not None:
            self._duals = np.maximum(result.duals[self._variable_count :], 0.0)
        families, net_values, best_values = self._price(self._in_lp, -_LEAST_GAIN)
        bound = float(self._duals @ self._limits + best_values.sum())
        if result.status is Status.CUTOFF and bound > cutoff and not probe:
            if len(families):
                self._enter(self._best(families, net_values))
            return self.solve(cutoff if len(families) else -math.inf, deadline)
        if probe:
            return Solution(bound, bound if P['pb'] else float(self._duals @ self._limits + self._price(self._in_lp, -_LEAST_GAIN, self.allowed & self._in_lp)[2].sum()), None, False)
        if result.status is not Status.OPTIMAL or result.x is None:
            return Solution(bound, bound, None, False)
        self._idle = np.where(self._duals > 0, 0, self._idle + 1)
        weights = result.x[self._variable_count :]
        used = np.flatnonzero(weights > _LEAST_WEIGHT)
        self._last_used[used] = self.solves
        support = Support.of(self.table, self._families[used], weights[used])
        if len(families) and bound > cutoff:
            self._enter(self._best(families, net_values))
        return Solution(bound, result.objective, support, not len(families))

    def _best(self, families, net_values):
        children = self.table.children[families]
        order = np.lexsort((-net_values, children))
        places = np.arange(len(order)) - np.searchsorted(children, children)
        return families[order[places < P['enter']]]

    def _enter(self, families: Ints) -> None:
        entries = self.cuts.matrix(self.table, families, self._flips, first_row=self._variable_count)
        owners = (np.ones(len(families)), (self.table.children[families], np.arange(len(families))))
        self._lp.add_columns(entries + sparse.csr_array(owners, shape=entries.shape), self.values[families], upper=P['ub'])
        self._families = np.concatenate([self._families, families])
        self._last_used = np.concatenate([self._last_used, np.full(len(families), self.solves)])
        self._in_lp[families] = True

    def _price(self, settled: Flags, window: float, allowed=None) -> tuple[Ints, Floats, Floats]:
        cuts, table = self.cuts, self.table
        return price(cuts.classes, cuts.ranks, cuts.is_demand, self._duals, table.starts, table.parents, self.values, self.allowed if allowed is None else allowed, settled, window)

    def losses(self, window: float) -> tuple[float, Ints, Floats]:
        """A bound, the allowed families that lose at most `window`, and their losses, by the latest duals.

        No graph is worth more than the bound less the losses of its families.
        """
        families, net_values, best_values = self._price(self.allowed, window)
        bound = float(self._duals @ self._limits + best_values.sum())
        return bound, families, best_values[self.table.children[families]] - net_values
