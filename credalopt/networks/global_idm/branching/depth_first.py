"""Depth-first spatial branching: a proof in progress that no prior exceeds a level."""

import math
from dataclasses import dataclass, replace

import numpy as np

from credalopt.inference.compile.intervals import LOWER, UPPER
from credalopt.networks.global_idm.branching.contraction import Round, Start
from credalopt.networks.global_idm.branching.pseudo_costs import PseudoCosts, Split
from credalopt.networks.global_idm.branching.relaxer import Effort, Relaxer
from credalopt.networks.global_idm.local_search.incumbent import CompiledObjective
from credalopt.networks.global_idm.local_search.mixture import Mixture
from credalopt.networks.global_idm.relaxation.box import quantities, theta_quantity
from credalopt.networks.global_idm.relaxation.flows import FlowLimits
from credalopt.support.arrays import Floats

_PROBES = 7
# A box is relaxed again, in place of being split, while its bound falls below this share of the last one.
_PROGRESS = 0.85
# The least and the most of the way that the centre moves after each relaxation.
_STEPS = 0.05, 0.4
# Its optimism, which costs more to move, does so after one relaxation in so many.
_NODES_FOR_STEERING = 2
# A point keeps its coarse bound if its doubt is below this share of the box's last bound.
_NEGLIGIBLE = 2e-3
# Each part of a split has at least this share of the width.
_LEAST_PART = 0.4
# θ in an empty row is favoured: its range widens the flows of all later rows, and no weight narrows it.
_THETA_WEIGHT = 3.0


@dataclass(frozen=True)
class Node:
    """A box that is still open, the last bound on it, and the split that has just made it."""

    box: Floats
    start: Start
    bound: float = math.inf
    split: Split | None = None


class Worker(Relaxer):
    """A stack of open boxes, worked by one thread."""

    def __init__(self, objective: CompiledObjective, limits: FlowLimits) -> None:
        super().__init__(objective, limits)
        self.stack: list[Node] = []
        self.nodes, self._pseudo_costs = 0, PseudoCosts()
        #: Whether a box that is still open has become too small to split.
        self.stuck = False

    def run(self, level: float, to_beat: float, work: int, effort: Effort) -> Mixture | None:
        """Close boxes for so much work, or until a prior's value is above `to_beat`. Returns the best prior seen."""
        until, best_value, best, deadline = self.work + work, -math.inf, None, effort.deadline
        while self.stack and self.work < until and best_value <= to_beat and not (deadline.expired or self.stuck):
            node = self.stack.pop()
            self.nodes += 1
            negligible = _NEGLIGIBLE * node.bound if node.bound < math.inf else 0.0
            steers = self.nodes % _NODES_FOR_STEERING == 0
            relaxed = self.relax(
                node.box, node.start, level, effort, steps=_STEPS, steers=steers, probes=_PROBES, negligible=negligible
            )
            if node.split is not None:
                self._pseudo_costs.record(node.split, 1 - relaxed.found.bound / node.bound if relaxed else 1.0)
            if relaxed is None:
                continue
            found = relaxed.found
            narrowed = Node(node.box, relaxed.start, found.bound)
            if found.bound < _PROGRESS * node.bound or (node.box[LOWER] > node.box[UPPER]).any():
                self.stack.append(narrowed)
                continue
            self._split(narrowed, found)
            mixture = self.objective.mixture(found.vertices, found.weights, found.theta)
            if (value := self.objective.value(mixture)) > best_value:
                best_value, best = value, mixture
        return best

    def _split(self, node: Node, found: Round) -> None:
        """Split the most promising quantity near the relaxation's best point, and search that point's side first."""
        rows, box = self.objective.model.rows, node.box
        values = quantities(rows, found.prior[: len(rows.counts)], found.theta)
        is_theta = np.arange(len(values)) >= theta_quantity(rows, 0)
        widths = (box[UPPER] - box[LOWER]) / np.where(is_theta, 1.0, rows.sample_size)
        scores = found.scores * np.where(is_theta, _THETA_WEIGHT, 1.0) + 1e-6 * found.bound * widths
        scores *= widths > 1e-9
        if not scores.max() > 0:
            self.stack.append(node)
            self.stuck = True
            return
        split = self._pseudo_costs.choose(scores)
        (lower, upper), value = box[:, split.quantity], values[split.quantity]
        place = np.clip(value, lower + _LEAST_PART * (upper - lower), upper - _LEAST_PART * (upper - lower))
        for side in (LOWER, UPPER) if value < place else (UPPER, LOWER):
            child = box.copy()
            child[side, split.quantity] = place
            self.stack.append(replace(node, box=child, split=split))
