"""Relax one box after another, and count the work."""

from typing import NamedTuple

import numpy as np

from credalopt.inference.search.levels import shifted
from credalopt.networks.global_idm.branching.centring import point_use, recentred
from credalopt.networks.global_idm.branching.contraction import Round, Start, contract, is_open
from credalopt.networks.global_idm.local_search.incumbent import CompiledObjective
from credalopt.networks.global_idm.relaxation.expansion import Expansion, expand, most_doubtful
from credalopt.networks.global_idm.relaxation.flows import FlowLimits
from credalopt.networks.global_idm.relaxation.master import new_master
from credalopt.networks.global_idm.relaxation.priced_pass import bound_columns
from credalopt.networks.global_idm.relaxation.simplex import WORK
from credalopt.support.arrays import Floats, Ints
from credalopt.support.clock import Deadline
from credalopt.support.compiling.lanes import BATCH
from credalopt.support.workers import thread_pool

# Work is counted in rough nanoseconds, so that the search does the same on every machine.
_PROGRAM_WORK = 200_000_000
_PIECE_WORK = 20_000_000
# A tiny diagram is mostly closed without the priced pass, which is the slowest part by far while it is interpreted.
_TINY_EDGES, _COARSE_RELAXATIONS = 100, 40
# The centre moves by this multiple of the share of the doubt that the box must lose to be closed (Polyak 1969).
_STEP_FOR_DOUBT = 0.6


class Effort(NamedTuple):
    """What one relaxation may spend on the priced pass. The number of threads does not change its result."""

    work: int
    threads: int
    deadline: Deadline


class Relaxed(NamedTuple):
    """A box that is still open, and where its next relaxation should start."""

    found: Round
    start: Start


class Relaxer:
    """Use each from one thread at a time."""

    def __init__(self, objective: CompiledObjective, limits: FlowLimits) -> None:
        self.objective, self._limits, self._master = objective, limits, new_master(objective.model)
        self._pass_work = 0
        self._coarse_left = _COARSE_RELAXATIONS if len(objective.model.diagram.successor) <= _TINY_EDGES else 0

    @property
    def work(self) -> int:
        return self._pass_work + int(self._master.tableau.size[WORK])

    @property
    def is_coarse(self) -> bool:
        return self._coarse_left > 0

    def relax(
        self,
        box: Floats,
        start: Start,
        level: float,
        effort: Effort,
        *,
        steps: tuple[float, float],
        steers: bool = True,
        probes: int = 0,
        negligible: float = 0.0,
    ) -> Relaxed | None:
        """Narrow the box in place to the priors that may exceed the level. None if there are none.

        The centre moves by a share within the range of `steps`, and so does its optimism if it `steers`. A point whose
        doubt is `negligible` keeps its coarse bound.
        """
        model, payoff, is_ratio = self.objective
        payoff, constant = shifted(payoff, level, is_ratio=is_ratio)
        self._pass_work += 20_000 + 10 * len(model.diagram.successor)
        if not is_open(model.diagram, model.rows, box, payoff, constant):
            return None
        expansion = expand(model.diagram, model.rows, self._limits, box, payoff, start.centre)
        is_fine, self._coarse_left = not self.is_coarse, self._coarse_left - 1
        if is_fine:
            doubtful = most_doubtful(model.diagram, model.rows, box, expansion, negligible, effort.work)
            self._refine(expansion, *doubtful, effort)
        self._pass_work += 600_000 + 50 * len(model.diagram.successor)
        use = point_use(model.rows, box, expansion)
        found = contract(model, self._master, box, expansion, constant, start, probes, _PROGRAM_WORK)
        if found.bound <= 0:
            return None
        place = np.where(model.rows.row_counts[model.rows.row] > 0, found.prior[: len(found.theta)], found.theta)
        least, most = steps
        step = max(least, min(most, _STEP_FOR_DOUBT * found.bound / max(found.bound, use.doubt.sum())))
        work = effort.work if is_fine and steers else 0
        centre, steering = recentred(model.diagram, model.rows, expansion, use, place, step, work)
        self._pass_work += steering
        return Relaxed(found, Start(centre, found.prior, found.vertices[found.weights > 0]))

    def _refine(self, expansion: Expansion, chosen: Ints, costs: Ints, effort: Effort) -> None:
        """The latest layers first, since they err the most."""
        affordable = BATCH * costs <= effort.work
        model, chosen, work = self.objective.model, chosen[affordable], BATCH * int(costs[affordable][::-BATCH].sum())
        self._pass_work += work
        terms, size = expansion.terms, BATCH * (1 + len(chosen) * _PIECE_WORK // (BATCH * work + 1))
        pieces = [chosen[max(stop - size, 0) : stop] for stop in range(len(chosen), 0, -size)]

        def refine(piece: Ints) -> None:
            if not effort.deadline.expired:
                anchors, flows = expansion.anchors, expansion.flows
                bound_columns(model.diagram, anchors, flows, terms, expansion.points, piece, expansion.bound)

        if min(effort.threads, len(pieces)) > 1:
            with thread_pool(effort.threads) as pool:
                list(pool.map(refine, pieces))
        else:
            list(map(refine, pieces))
