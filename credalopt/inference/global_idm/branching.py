"""Spatial branch and bound over boxes of priors, as a series of proofs that no prior exceeds a level."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from credalopt.inference.global_idm.ascent import LEAST_EVIDENCE, payoff_value, slot_weights
from credalopt.inference.global_idm.box import LOWER, UPPER, local_bound, propagate, whole_box
from credalopt.inference.global_idm.compiled_query import CompiledQuery
from credalopt.inference.global_idm.contraction import Round, contract
from credalopt.inference.global_idm.incumbent import Incumbent
from credalopt.inference.global_idm.levels import local_levels, padded, shifted
from credalopt.inference.global_idm.master import new_master
from credalopt.inference.global_idm.priors import Solution
from credalopt.inference.global_idm.simplex import WORK
from credalopt.inference.passes import context_flows
from credalopt.inference.search import Search
from credalopt.inference.witness import Witness
from credalopt.support.arrays import Floats
from credalopt.support.clock import Deadline

P = lambda n, d: float(os.environ.get(n, d))
_STEP_WORK = 20_000_000
_ROUND_WORK = 200_000_000
_PROBES = int(P("PROBES", 30))
_PROGRESS = P("PROGRESS", 0.8)
_KICKS = P("KICKS", 0.15)
DEBUG = P("DEBUG", 0)
CENTRE = P("CENTRE", 0.5)


@dataclass(frozen=True)
class _Node:
    box: Floats
    point: Floats
    bound: float = math.inf
    depth: int = 0


class BranchAndBound(Search):
    def __init__(
        self,
        compile_query: Callable[[], tuple[CompiledQuery, Floats]],
        finish: Callable[[Solution], Witness],
        seed: int,
    ) -> None:
        self._compile, self._finish, self._seed = compile_query, finish, seed
        self._stack: list[_Node] = []
        self._ambition = 4.0
        self.rounds = 0

    def start(self, deadline: Deadline) -> None:
        self._compiled, self._payoff = self._compile()
        self._model, self._is_ratio = self._compiled.model, self._compiled.pruned.is_ratio
        self._master = new_master(self._model.rows)
        self._incumbent = Incumbent(self._model, self._payoff, is_ratio=self._is_ratio, seed=self._seed)
        self._incumbent.accuracy = self.tolerance / 100
        if not deadline.expired:
            self._incumbent.climb()
        self.attained = self._incumbent.value
        self._root = whole_box(self._model.rows)
        propagate(self._model.rows, self._root)
        self._rooted = False

    def _prove(self, level: float, method: str) -> None:
        mixed_signs = self._payoff.min() < 0 < self._payoff.max()
        self.certify(level + 1e-12 * (np.abs(self._payoff).max() if mixed_signs else abs(level)), method)

    def _round(self, box: Floats, level: float, point: Floats, probes: int) -> Round:
        self.rounds += 1
        return contract(
            self._model,
            self._master,
            box,
            *shifted(self._payoff, level, is_ratio=self._is_ratio),
            point,
            probes,
            _ROUND_WORK,
        )

    def _bound_root(self, deadline: Deadline) -> None:
        cells = len(self._model.rows.counts)
        lower, upper = self._root[:, -cells:]
        for level in local_levels(
            self._model.diagram, lower, upper, self._payoff, self.attained, self.certified, is_ratio=self._is_ratio
        ):
            self._prove(level, "local bound")

    def advance(self, deadline: Deadline) -> bool:
        if not self._rooted:
            self._rooted = True
            self._bound_root(deadline)
        size, incumbent = self._master.tableau.size, self._incumbent
        incumbent.accuracy = self.tolerance / 100
        until = size[WORK] + _STEP_WORK
        while size[WORK] < until and not deadline.expired and not self.settled:
            if incumbent.work < _KICKS * size[WORK]:
                incumbent.kick()
            else:
                self._visit()
            self.attained = incumbent.value
        return True

    def _aim(self) -> None:
        gap = self.certified - self.attained
        self._level = self.attained + gap * math.exp(-self._ambition)
        if self._level < self.attained + 1.3 * (self.goal - self.attained):
            self._level = self.attained

    def _visit(self) -> None:
        work = int(self._master.tableau.size[WORK])
        rows = self._model.rows
        if not self._stack:
            mixture = self._incumbent.mixture
            self._stack = [_Node(self._root.copy(), slot_weights(rows, mixture.atoms, mixture.weights))]
            self._began, self._allowance = work, max(work / 2, 5e6)
            self._patience = work + self._allowance
            self._aim()
        elif work > self._patience:
            self._ambition = (
                min(self._ambition, math.log((self.certified - self.attained) / max(self._effective - self.attained, self.tolerance)))
                / 2
            )
            self._patience = work + self._allowance / 2
            self._aim()
        node = self._stack.pop()
        level = self._effective = max(self._level, self.goal - 0.01 * self.tolerance)
        found = self._round(node.box, level, node.point, _PROBES)
        if DEBUG > 1:
            print(
                " " * node.depth,
                f"{found.bound:.3g}",
                int(self._master.tableau.size[WORK]) - work,
                self._master.tableau.size[:2],
            )
        if found.bound > 0:
            self._incumbent.consider(found.atoms, found.weights, found.theta)
            point = CENTRE * node.point + (1 - CENTRE) * found.prior
            if found.bound < _PROGRESS * node.bound:
                self._stack.append(_Node(node.box, point, found.bound, node.depth))
            else:
                self._branch(node, found, point)
        if not self._stack:
            self._prove(level, "branch and bound")
            spent = int(self._master.tableau.size[WORK]) - self._began
            if DEBUG:
                print(
                    f"proved gap {level - self.attained:.3g} work {spent:.3g} rounds {self.rounds} amb {self._ambition:.3g}"
                )
            if spent < self._allowance / 2:
                self._ambition *= 2

    def _branch(self, node: _Node, found: Round, point: Floats) -> None:
        rows, box = self._model.rows, node.box
        cells = len(rows.counts)
        totals = np.add.reduceat(found.prior[:cells], rows.first_cell[:-1])
        values = np.concatenate([found.prior[:cells], totals, found.theta])
        width = box[UPPER] - box[LOWER]
        quantity = int(np.argmax((found.blame + 1e-30 * found.bound) * (width > 1e-9)))
        lower, upper = box[:, quantity]
        split = min(max(values[quantity], lower + 0.25 * (upper - lower)), upper - 0.25 * (upper - lower))
        if DEBUG > 1:
            print(
                " " * node.depth,
                "branch",
                quantity,
                "cell" if quantity < cells else "total" if quantity < cells + len(totals) else "theta",
                lower,
                upper,
                split,
            )
        for side in (LOWER, UPPER) if values[quantity] < split else (UPPER, LOWER):
            child = box.copy()
            child[side, quantity] = split
            self._stack.append(_Node(child, point, P("CHILD", 1) * found.bound, node.depth + 1))

    def witness(self) -> Witness | None:
        return self._finish(self._compiled.solution(self._incumbent.mixture))
