"""The box of all the priors, and what has been learned about it. Each proof starts from here."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from credalopt.inference.compile.intervals import local_bound
from credalopt.inference.compile.passes import context_flows
from credalopt.networks.global_idm.branching.contraction import Start
from credalopt.networks.global_idm.branching.depth_first import Node
from credalopt.networks.global_idm.branching.relaxer import Effort, Relaxer
from credalopt.networks.global_idm.local_search.incumbent import CompiledObjective
from credalopt.networks.global_idm.local_search.mixture import Mixture, payoff_value, prior_of_mixture
from credalopt.networks.global_idm.relaxation.anchors import anchor_box
from credalopt.networks.global_idm.relaxation.box import thetas
from credalopt.networks.global_idm.relaxation.centre import first_centre, place_centre
from credalopt.networks.global_idm.relaxation.flows import narrow_flow_limits, no_flow_limits
from credalopt.support.arrays import Floats
from credalopt.support.tolerances import LEAST_PROVABLE_EVIDENCE, OUTWARD

# The centre's steps shrink harmonically, from a half to this share of the way.
_LEAST_STEP = 0.05
# A point keeps its coarse bound if its doubt is below this share of the last excess.
_NEGLIGIBLE = 3e-3


class Shortfall(NamedTuple):
    """How much higher a level had to be for the relaxation to prove it."""

    likely: float
    at_most: float


class Root:
    def __init__(self, objective: CompiledObjective, box: Floats, best: Mixture) -> None:
        (diagram, _, rows, *_), payoff, is_ratio = objective
        prior = prior_of_mixture(rows, best.vertices, best.weights)
        self._objective, self._box = objective, box
        self._start = Start(first_centre(diagram, rows, prior / 2), prior, best.vertices[best.weights > 0])
        self._least_evidence = -local_bound(diagram, *thetas(rows, box), -np.ones(len(payoff))) if is_ratio else 1.0
        self.limits = no_flow_limits(diagram)
        #: How often the centre has moved.
        self.steps = 0
        self._negligible = 0.0

    def node(self) -> Node:
        return Node(self._box.copy(), self._start)

    def shortfall(self, relaxer: Relaxer, level: float, effort: Effort) -> Shortfall | None:
        """None if the level is proved. If not, the centre moves."""
        step = max(2.5 / (self.steps + 5), _LEAST_STEP)
        relaxed = relaxer.relax(
            self._box.copy(), self._start, level, effort, steps=(step, step), negligible=self._negligible
        )
        if relaxed is None:
            return None
        self._start, self.steps = relaxed.start, self.steps + 1
        model, payoff, is_ratio = self._objective
        # Newton's step: as the level rises, the excess falls at the rate of the evidence's probability.
        evidence = payoff_value(context_flows(model.diagram, relaxed.found.theta), payoff, is_ratio)[1]
        excess = relaxed.found.bound * (1 + OUTWARD)
        self._negligible = _NEGLIGIBLE * excess if excess < math.inf else 0.0
        return Shortfall(
            *(excess / own if own > LEAST_PROVABLE_EVIDENCE else math.inf for own in (evidence, self._least_evidence))
        )

    def narrow_flow_limits(self, work: int) -> Iterator[int]:
        diagram, _, rows, *_ = self._objective.model
        usual = context_flows(diagram, place_centre(rows, self._box, self._start.centre.place)[1])
        return narrow_flow_limits(diagram, anchor_box(rows, self._box), self.limits, usual, work)
