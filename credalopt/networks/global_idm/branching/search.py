"""The anytime search for one global-IDM bound.

It proves ever lower levels. A level above the best value leaves slack, which cuts off far more of each box than the
best value would, so the certificate falls steadily even where the last digits are out of reach.
"""

import math
from collections.abc import Callable, Iterator

from credalopt.inference.search.levels import (
    Boxes,
    LevelSearch,
    can_prove,
    local_levels,
    padded,
    rounding_margin,
)
from credalopt.inference.witness import Witness
from credalopt.networks.global_idm.branching.depth_first import Worker
from credalopt.networks.global_idm.branching.relaxer import Effort
from credalopt.networks.global_idm.branching.root import Root
from credalopt.networks.global_idm.compiled_query import CompiledQuery
from credalopt.networks.global_idm.local_search.incumbent import CompiledObjective, Incumbent
from credalopt.networks.global_idm.local_search.mixture import Mixture
from credalopt.networks.global_idm.presolve.steps import Instance
from credalopt.networks.global_idm.relaxation.box import propagate, thetas, whole_box
from credalopt.support.arrays import Floats
from credalopt.support.clock import Deadline
from credalopt.support.workers import thread_pool

# A proof is split among workers, one more for each so many boxes. That does not depend on the number of threads, so
# neither does the answer.
_NODES_FOR_A_WORKER, _MOST_WORKERS = 100, 256
# The priced pass of one relaxation may take this share of all the work so far, within these limits.
_PASS_SHARE, _LEAST_PASS_WORK, _MOST_PASS_WORK = 0.5, 30_000_000, 1_000_000_000
# Whenever the work has grown by this factor, as much again goes into the limits of the flows.
_LIMITS_GROWTH = 5
# The root is left when so many steps, and this share of all its steps, have not shrunk its gap by this share.
_ROOT_PATIENCE, _PATIENCE_GROWTH, _ROOT_GAIN = 3, 0.25, 0.03
# While a tiny diagram's relaxations are coarse, branching gains far more than moving the centre does.
_COARSE_STEPS = 2
# The first visit to the root is short, since a few boxes close many proofs.
_FIRST_STEPS = 8
# The root aims at these multiples of the gap that it can likely prove: to move the centre, and to prove a level.
_DESCENT, _SAFETY = 0.75, 1.02
_FIRST_AMBITION, _MOST_AMBITION = 0.25, 16.0
# A gap below this share of what the prior adds to the value is of little use to shrink, and the last digits cost far
# less in one proof than in several. So one proof dashes for the goal, with at least this much work.
_DASH_GAP, _DASH_WORK = 0.04, 2_000_000_000
# Within so many tolerances of the goal, little is lost if the dash fails, so both figures grow by this factor.
_NEAR_GOAL, _BOLDNESS = 20, 2.5
_LEAST_WORK, _LEAST_THREADED_WORK, _STEP_WORK = 200_000, 2_000_000, 20_000_000
# Beside the proofs' work, the local search has so many times the work that led to its last gain, within these shares.
_KICK_GROWTH, _LEAST_KICK_SHARE, _MOST_KICK_SHARE = 3, 0.2, 0.6
# A proof may take this multiple of all the work so far, before its level is raised. It has the second
# while the gap exceeds what the prior adds to the value, since a better root then gains more than branching does.
_PROOF_GROWTH, _WIDE_PROOF_GROWTH = 1.2, 0.7


class BranchAndBound(LevelSearch):
    step_work = _STEP_WORK

    def __init__(
        self, original: Instance, compile_query: Callable[[], tuple[CompiledQuery, Floats]], seed: int
    ) -> None:
        self._original, self._compile, self._seed = original, compile_query, seed

    def start(self, deadline: Deadline) -> None:
        self._compiled, self._payoff = self._compile()
        self._objective = CompiledObjective(self._compiled.model, self._payoff, self._compiled.pruned.is_ratio)
        self._incumbent = Incumbent(self._objective, self._seed)
        if not deadline.expired:
            self._incumbent.climb(self.tolerance)
        self._adopt_incumbent()
        self._workers: list[Worker] = []
        self._limits_work = self._limits_allowance = 0

    def certificate(self, level: float) -> float:
        return padded(level, self._payoff)

    def witness(self) -> Witness | None:
        if self._incumbent.value == -math.inf and self._compiled.placed:
            return None
        return self._original.witness(self._compiled.solution(self._incumbent.mixture))

    @property
    def work(self) -> int:
        return self._limits_work + sum(worker.work for worker in self._workers)

    @property
    def _last_level(self) -> float:
        """The lowest level worth proving: the goal, less what rounding will add."""
        return max(self.goal - 2 * rounding_margin(self.goal, self._payoff), self.attained)

    def steps(self) -> Iterator[None]:
        model, payoff, is_ratio = self._objective
        root = self._root_box()
        lower, upper = thetas(model.rows, root)
        if self.attained == -math.inf or not can_prove(model.diagram, lower, upper, payoff):
            return
        levels = local_levels(model.diagram, lower, upper, payoff, self._last_level, self.certified, is_ratio=is_ratio)
        yield from self.certify_each(levels, "local bound")

        self._root = Root(self._objective, root, self._incumbent.mixture)
        self._workers = [Worker(self._objective, self._root.limits) for _ in range(2)]
        # A proof aims to shrink the gap by the factor exp(ambition), which adapts to the work that proofs take.
        self._ambition, root_work, may_dash = _FIRST_AMBITION, -1, True
        while self.certified - self.attained > 4 * rounding_margin(self.attained, payoff):
            if self.work > 4 * root_work:
                yield from self._relax_root()
                root_work = self.work
            gap, spread = self.certified - self.attained, self.attained - self._incumbent.even_value
            growth = _WIDE_PROOF_GROWTH if gap > spread else _PROOF_GROWTH
            began, self._allowance = self.work, max(growth * self.work, 10 * _LEAST_WORK)
            boldness = _BOLDNESS if gap < _NEAR_GOAL * self.tolerance else 1.0
            if may_dash and gap < boldness * _DASH_GAP * spread:
                may_dash, self._ambition = False, _MOST_AMBITION
                self._allowance = max(self._allowance, boldness * _DASH_WORK)
            self._patience = began + self._allowance
            self._workers[0].stack.append(self._root.node())
            if not (yield from self.prove(self._aim, self._work_on_proof)):
                return
            spared = self._allowance / (self.work - began + 1)
            self._ambition = min(self._ambition * (4 if spared > 8 else 2 if spared > 2 else 1), _MOST_AMBITION)

    def _root_box(self) -> Floats:
        root = whole_box(self._objective.model.rows)
        propagate(self._objective.model.rows, root)
        return root

    def _adopt_incumbent(self) -> None:
        self.attained = self._incumbent.value

    def _effort(self, threads: int) -> Effort:
        work = min(max(int(_PASS_SHARE * self.work), _LEAST_PASS_WORK), _MOST_PASS_WORK)
        return Effort(work, threads, self.deadline)

    def _relax_root(self) -> Iterator[None]:
        """Certify the levels that need no branching, for as long as moving the centre brings them down."""
        root, aim, descent = self._root, 0.0, _DESCENT
        record, idle = math.inf, 0
        most_steps = math.inf if root.steps else _FIRST_STEPS
        most_steps = root.steps + _COARSE_STEPS if self._workers[0].is_coarse else most_steps
        while idle < _ROOT_PATIENCE + root.steps * _PATIENCE_GROWTH and root.steps < most_steps:
            level, effort = max(self.attained + aim, self._last_level), self._effort(self.threads)
            shortfall = root.shortfall(self._workers[0], level, effort)
            likely, at_most = shortfall or (0.0, 0.0)
            self.certify(self.certificate(level + at_most), "relaxation")
            yield
            gap = self.certified - self.attained
            reach = level + likely - self.attained
            record, idle = (reach, 0) if reach < (1 - _ROOT_GAIN) * record else (record, idle + 1)
            # Only a level that fails moves the centre, so one that may hold is tried only if it is worth having.
            descent = descent * _DESCENT if shortfall is None else 1.0
            if shortfall is not None and _SAFETY * reach < (1 - _ROOT_GAIN) * gap:
                aim = _SAFETY * reach
            else:
                aim = min(reach, gap) * min(descent, _DESCENT)
            if self.work > _LIMITS_GROWTH * self._limits_allowance and not self._workers[0].is_coarse:
                self._limits_allowance = self.work
                for spent in root.narrow_flow_limits(self._limits_allowance):
                    self._limits_work += spent
                    yield
            self._kick()

    def _kick(self) -> None:
        incumbent, least, most = self._incumbent, _LEAST_KICK_SHARE * self.work, _MOST_KICK_SHARE * self.work
        while incumbent.work < min(max(least, _KICK_GROWTH * incumbent.fruitful_work), most):
            if self.deadline.expired:
                break
            incumbent.kick(self.tolerance)
        self._adopt_incumbent()

    def _aim(self, level: float) -> float:
        gap = self.certified - self.attained
        if self.work > self._patience:
            reach = gap / max(level - self.attained, 1e-300)
            self._ambition = min(self._ambition, math.log(max(reach, 1.001))) / 2
            self._patience = self.work + self._allowance / 2
        level = self.attained + gap * math.exp(-self._ambition)
        return level if level > self.goal + self.tolerance / 2 else self._last_level

    def _share_boxes(self) -> list[Worker]:
        """Give each idle worker the oldest box of the fullest stack. Returns the workers that have boxes."""
        workers = self._workers
        if len(workers) < min(sum(worker.nodes for worker in workers) // _NODES_FOR_A_WORKER, _MOST_WORKERS):
            workers.append(Worker(self._objective, self._root.limits))
        for idle in [worker for worker in workers if not worker.stack]:
            if len((fullest := max(workers, key=lambda worker: len(worker.stack))).stack) < 2:
                break
            idle.stack.append(fullest.stack.pop(0))
        return [worker for worker in workers if worker.stack]

    def _work_on_proof(self, level: float) -> Boxes:
        busy = self._share_boxes()
        work = min(max(self.work // (15 * len(self._workers)), _LEAST_WORK), _STEP_WORK)
        to_beat, effort = self.attained + self.tolerance / 100, self._effort(max(1, self.threads // len(busy)))

        def run(worker: Worker) -> Mixture | None:
            return worker.run(level, to_beat, work, effort)

        if min(self.threads, len(busy)) > 1 and work > _LEAST_THREADED_WORK:
            with thread_pool(self.threads) as pool:
                found = list(pool.map(run, busy))
        else:
            found = list(map(run, busy))
        for mixture in filter(None, found):
            self._incumbent.ascend_from(mixture, self.tolerance)
        self._kick()
        if any(worker.stuck for worker in self._workers):
            return "stuck"
        return "open" if any(worker.stack for worker in self._workers) else "closed"
