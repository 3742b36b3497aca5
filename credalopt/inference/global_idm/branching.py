"""Depth-first spatial branching: a proof in progress that no prior exceeds a level."""

import math
from dataclasses import dataclass

import numpy as np

from credalopt.inference.global_idm.ascent import Mixture
from credalopt.inference.global_idm.box import LOWER, UPPER
from credalopt.inference.global_idm.contraction import Round, contract
from credalopt.inference.global_idm.incumbent import Objective
from credalopt.inference.global_idm.levels import shifted
from credalopt.inference.global_idm.master import new_master
from credalopt.inference.global_idm.simplex import WORK
from credalopt.support.arrays import Floats
from credalopt.support.clock import Deadline

# Work is counted in rough nanoseconds, so that the search does the same on every machine.
_ROUND_WORK = 200_000_000
_PROBES = 30
# A box is relaxed again, in place of being split, while its bound falls below this share of the last one.
_PROGRESS = 0.8
# The next centre keeps this share of the last one.
_INERTIA = 0.5
# Each part of a split has at least this share of the width.
_LEAST_PART = 0.25


@dataclass(frozen=True)
class Node:
    """A box that is still open, the point to expand around, and the last bound on it."""

    box: Floats
    point: Floats
    bound: float = math.inf


class Lane:
    """A stack of open boxes, worked by one thread."""

    def __init__(self, objective: Objective) -> None:
        self._objective, self._master = objective, new_master(objective.model.rows)
        self.stack: list[Node] = []
        #: Whether a box that is still open has become too small to split.
        self.stuck = False

    @property
    def work(self) -> int:
        return int(self._master.tableau.size[WORK])

    def relax(self, box: Floats, point: Floats, level: float, probes: int = 0) -> Round:
        model, payoff, is_ratio = self._objective
        return contract(
            model, self._master, box, *shifted(payoff, level, is_ratio=is_ratio), point, probes, _ROUND_WORK
        )

    def run(self, level: float, to_beat: float, work: int, deadline: Deadline) -> Mixture | None:
        """Close boxes for so much work. Stops early at a prior whose value is above `to_beat`, and returns it."""
        until = self.work + work
        while self.stack and self.work < until and not deadline.expired and not self.stuck:
            node = self.stack.pop()
            found = self.relax(node.box, node.point, level, _PROBES)
            if found.bound <= 0:
                continue
            point = _INERTIA * node.point + (1 - _INERTIA) * found.prior
            if found.bound < _PROGRESS * node.bound or (node.box[LOWER] > node.box[UPPER]).any():
                self.stack.append(Node(node.box, point, found.bound))
            else:
                self._split(node.box, found, point)
            mixture = self._objective.mixture(found.atoms, found.weights, found.theta)
            if self._objective.ascend(mixture, 0.0, 0)[0] > to_beat:
                return mixture
        return None

    def _split(self, box: Floats, found: Round, point: Floats) -> None:
        """Split the most blamed quantity near the relaxation's best point, and search that point's side first."""
        rows = self._objective.model.rows
        prior = found.prior[: len(rows.counts)]
        values = np.concatenate([prior, np.add.reduceat(prior, rows.first_cell[:-1]), found.theta])
        ranges = np.where(np.arange(len(values)) < len(values) - len(prior), rows.sample_size, 1.0)
        widths = (box[UPPER] - box[LOWER]) / ranges
        scores = (found.blame + 1e-6 * found.bound * widths) * (widths > 1e-9)
        quantity = int(scores.argmax())
        if not scores[quantity] > 0:
            self.stack.append(Node(box, point, found.bound))
            self.stuck = True
            return
        lower, upper = box[:, quantity]
        split = np.clip(values[quantity], lower + _LEAST_PART * (upper - lower), upper - _LEAST_PART * (upper - lower))
        for side in (LOWER, UPPER) if values[quantity] < split else (UPPER, LOWER):
            child = box.copy()
            child[side, quantity] = split
            self.stack.append(Node(child, point, found.bound))
