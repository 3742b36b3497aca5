"""The best prior found so far, improved by iterated local search."""

import numpy as np

from credalopt.inference.global_idm.ascent import (
    MOST_ATOMS,
    Mixture,
    ascend,
    lowered,
    payoff_value,
    posterior_rows,
    prior_slopes,
)
from credalopt.inference.global_idm.max_sum import best_atom
from credalopt.inference.global_idm.model import Model
from credalopt.inference.passes import cell_gradient, context_flows, context_values
from credalopt.support.arrays import Floats, Ints

# The most work that one ascent may take, in the units of the branch and bound.
_ASCENT_WORK = 100_000_000


class Incumbent:
    def __init__(self, model: Model, payoff: Floats, *, is_ratio: bool, seed: int) -> None:
        self._model, self._payoff, self._is_ratio = model, payoff, is_ratio
        self._random = np.random.default_rng(seed)
        self._step_work = 2000 + 8 * len(model.diagram.successor) + len(model.tree.link) + len(model.tree.slot)
        self.work = 0
        self.accuracy = 0.0

        rows = model.rows
        self._even_theta = np.zeros(len(rows.counts))
        spread = rows.sample_size / np.diff(rows.first_cell[rows.first_row])[rows.layer[rows.row]]
        masses = posterior_rows(rows, spread, self._even_theta)
        flow = context_flows(model.diagram, self._even_theta)
        level = payoff_value(flow, payoff, is_ratio)[0] if is_ratio else 0.0
        values = context_values(model.diagram, self._even_theta, lowered(payoff, level if np.isfinite(level) else 0.0))
        self._first_slope = prior_slopes(
            rows, self._even_theta, cell_gradient(model.diagram, flow, values), masses, 1.0
        )

        # A record that agrees with the evidence makes it possible.
        self._agreement = np.append(rows.agrees, np.zeros(len(rows.holds_all)))
        self.mixture = self._mixture([self._agreeing(self._first_slope)], np.ones(1), self._even_theta)
        self.value = ascend(model, payoff, is_ratio, self.mixture, 0.0, 0)[0]

    def climb(self) -> None:
        """Ascend from the best record for the slope at an even prior."""
        atoms = [best_atom(self._model.tree, self._first_slope)[0], self.mixture.atoms[0]]
        self._ascend(self._mixture(atoms[:1], np.ones(1), self._even_theta))
        if self._is_ratio:
            self._ascend(self._mixture(atoms[1:], np.ones(1), self._even_theta))

    def kick(self) -> None:
        """Ascend from a random change of the best prior, or from a random record."""
        random, mixture = self._random, self.mixture
        used = np.flatnonzero(mixture.weights)
        atoms, weights = list(mixture.atoms[used]), mixture.weights[used]
        noise, changed, move = random.normal(size=len(self._agreement)), random.integers(len(used)), random.random()
        if move < 0.15:
            atoms, weights = (
                [self._agreeing(noise) if move < 0.1 else best_atom(self._model.tree, noise)[0]],
                np.ones(1),
            )
        elif move < 0.3:
            atoms, weights = [atoms[changed]], np.ones(1)
        elif move < 0.5 and len(used) > 1:
            weights = weights * (np.arange(len(used)) != changed)
        else:
            # Force one record through another cell, keeping as much of it as may be.
            noise[atoms[changed]] += 10
            noise[random.integers(len(noise))] += 1e4
            atoms[changed] = best_atom(self._model.tree, noise)[0]
        self._ascend(self._mixture(atoms, weights, mixture.theta))

    def consider(self, atoms: Ints, weights: Floats, theta: Floats) -> None:
        """Ascend from this prior if it beats the best."""
        used = np.argsort(-weights)[: 1 if self._model.rows.corners_only else MOST_ATOMS]
        used = used[weights[used] > 1e-9 * weights.max()]
        if len(used):
            mixture = self._mixture(atoms[used], weights[used], theta)
            if ascend(self._model, self._payoff, self._is_ratio, mixture, 0.0, 0)[0] > self.value:
                self._ascend(mixture)

    def _ascend(self, mixture: Mixture) -> None:
        # Only an ascent that comes close to the best gets the steps that the last digits take.
        for steps in (60, 3000):
            allowed = min(steps, 1 + _ASCENT_WORK // self._step_work)
            value, taken = ascend(self._model, self._payoff, self._is_ratio, mixture, self.accuracy, allowed)
            self.work += (taken + 10) * self._step_work
            if value <= self.value:
                return
            self.value, self.mixture = value, mixture
            if taken < steps:
                return
            self.value = np.nextafter(value, -np.inf)

    def _agreeing(self, price: Floats) -> Ints:
        scaled = price / (1e-300 + 2 * len(self._model.rows.holds_all) * np.abs(price).max())
        return best_atom(self._model.tree, self._agreement + 0.99 * scaled)[0]

    def _mixture(self, atoms: list[Ints] | Ints, weights: Floats, theta: Floats) -> Mixture:
        mixture = Mixture(np.zeros((MOST_ATOMS, len(atoms[0])), dtype=np.int64), np.zeros(MOST_ATOMS), theta.copy())
        mixture.atoms[: len(atoms)] = atoms
        mixture.weights[: len(atoms)] = weights * (self._model.rows.sample_size / weights.sum())
        return mixture
