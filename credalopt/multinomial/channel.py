"""The likelihood of a Dirichlet prior when each state is seen through a noisy channel.

The posterior is a mixture of Dirichlets, one for each way that the true states may have been. All its terms are
positive, so nothing cancels.
"""

from abc import ABC, abstractmethod
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import gammaln, xlogy

from credalopt.support.arrays import Floats, Ints
from credalopt.support.errors import InputError
from credalopt.support.limits import Limit

NOISY_RECORDS = Limit("NOISY_RECORDS", 20_000, "records")
CONFUSED_RECORDS = Limit("CONFUSED_RECORDS", 2_000, "records")

#: The least prior weight that is computed with, as a share of s.
LEAST_SHARE = 1e-30
_NEGLIGIBLE = 1e-17
# Of the 640 nats that the arrangements' likelihoods keep, what the prior may undo.
_PRIOR_RANGE = 450.0


class Mixture(NamedTuple):
    """One state's θ is Beta(its prior weight + `own`, the others' + `others`) with probability `weights`."""

    weights: Floats
    own: Ints
    others: Ints


class Channel(ABC):
    """`matrix[true, seen]` is the chance of seeing a state, and `counts` are of what was seen."""

    def __init__(self, counts: Floats, matrix: Floats) -> None:
        if (counts != counts.round()).any():
            raise InputError("Indirect observations need whole counts.")
        self.counts, self.matrix = counts, matrix
        self._known: dict[bytes, float] = {}

    def log_likelihood(self, prior: Floats) -> float:
        """Of the records in a known order."""
        if prior.tobytes() not in self._known:
            self._known[prior.tobytes()] = self._log_likelihood(prior)
        return self._known[prior.tobytes()]

    @abstractmethod
    def _log_likelihood(self, prior: Floats) -> float: ...

    @abstractmethod
    def mixture(self, prior: Floats, state: int) -> Mixture: ...

    def mean(self, prior: Floats, states: Ints) -> Floats:
        """The posterior mean of these states. Weighting the prior by θ_k adds 1 to its weight for k."""
        raised = [self.log_likelihood(prior + (np.arange(len(prior)) == state)) for state in states]
        return np.asarray(prior[states] / prior.sum() * np.exp(np.subtract(raised, self.log_likelihood(prior))))


class SymmetricChannel(Channel):
    """A record is drawn evenly with some probability, and is true otherwise. The mixture is over the true ones."""

    def __init__(self, counts: Floats, matrix: Floats) -> None:
        super().__init__(counts, matrix)
        NOISY_RECORDS.check(int(counts.sum()), "A noisy channel")
        wrong, gain = matrix[0, 1], max(matrix[0, 0] - matrix[0, 1], 0.0)
        self._state = np.repeat(np.arange(len(counts)), counts.astype(int) + 1)
        self._first = np.flatnonzero(np.diff(self._state, prepend=-1))
        self._true = np.arange(len(self._state)) - self._first[self._state]
        seen, true = counts[self._state], self._true
        ways = gammaln(seen + 1) - gammaln(true + 1) - gammaln(seen - true + 1)
        self._log_terms = ways + xlogy(true, gain) + xlogy(seen - true, wrong)

    def _log_likelihood(self, prior: Floats) -> float:
        terms, by_total, log_scale = self._scaled(prior)
        first, sums = reduce(_convolved, terms)
        return float(np.log(sums @ by_total[first : first + len(sums)]) + log_scale)

    def mixture(self, prior: Floats, state: int) -> Mixture:
        terms, by_total, _ = self._scaled(prior)
        (own_first, own), (other_first, others) = terms.pop(state), reduce(_convolved, terms)
        own_counts, other_counts = own_first + np.arange(len(own))[:, None], other_first + np.arange(len(others))
        return _mixture(np.outer(own, others) * by_total[own_counts + other_counts], own_counts, other_counts)

    def _scaled(self, prior: Floats) -> tuple[list[tuple[int, Floats]], Floats, float]:
        """The factor of each state's true count, from its first count on; that of their total; the log of the scale.

        Each true record is weighted so that all the factors peak together, and only negligible terms underflow.
        """
        size, true = prior.sum(), self._true
        logs = self._log_terms + gammaln(prior[self._state] + true) - gammaln(prior)[self._state]

        def weighted(total: float) -> tuple[Floats, Floats]:
            shifted = logs - true * np.log(size + total)
            peaks = np.maximum.reduceat(shifted, self._first)
            return np.exp(shifted - peaks[self._state]), peaks

        def surplus(total: float) -> float:
            terms = weighted(total)[0]
            return float((np.bincount(self._state, terms * true) / np.bincount(self._state, terms)).sum() - total)

        typical = brentq(surplus, 0, self.counts.sum() + 1, xtol=0.1)
        terms, peaks = weighted(typical)
        totals = np.arange(self.counts.sum() + 1)
        by_total = totals * np.log(size + typical) + gammaln(size) - gammaln(size + totals)
        factors = [_trimmed(0, part) for part in np.split(terms, self._first[1:])]
        return factors, np.exp(by_total - by_total.max()), float(peaks.sum() + by_total.max())


class MatrixChannel(Channel):
    """Any channel on two or three states. The mixture is over the true counts."""

    def __init__(self, counts: Floats, matrix: Floats, largest_size: float) -> None:
        from credalopt.multinomial.channel_kernel import arrangement_means

        super().__init__(counts, matrix)
        records, states = int(counts.sum()), len(counts)
        (NOISY_RECORDS if states == 2 else CONFUSED_RECORDS).check(records, f"A confusion matrix on {states} states")
        prior_range = gammaln(records + largest_size + 1) - gammaln(records + 1) - gammaln(largest_size + 1)
        if prior_range > _PRIOR_RANGE:
            raise InputError(f"A prior of size {largest_size:g} is too strong for a confusion matrix. Use a smaller s.")
        # With the states taken in turn, the likeliest arrangements stay the likeliest from start to end.
        turns = np.concatenate([(np.arange(count) + 0.5) / max(count, 1) for count in counts])
        seen = np.repeat(np.arange(states), counts.astype(int))[turns.argsort()]
        chances = np.zeros((records, 3))
        chances[:, :states] = matrix[:, seen].T
        means, log_scale = arrangement_means(chances, records + 1 if states == 3 else 1)
        third, second = np.nonzero(means > np.exp(-prior_range - 50) * LEAST_SHARE ** (states - 1))
        self._true = np.stack([records - second - third, second, third][:states])
        ways = gammaln(records + 1) - gammaln(self._true + 1).sum(axis=0)
        self._log_terms = np.log(means[third, second]) + log_scale + ways

    def _log_weights(self, prior: Floats) -> Floats:
        records, size = self.counts.sum(), prior.sum()
        logs: Floats = self._log_terms + gammaln(size) - gammaln(size + records)
        for weight, true in zip(prior, self._true, strict=True):
            logs += (gammaln(weight + np.arange(records + 1)) - gammaln(weight))[true]
        return logs

    def _log_likelihood(self, prior: Floats) -> float:
        logs = self._log_weights(prior)
        return float(logs.max() + np.log(np.exp(logs - logs.max()).sum()))

    def mixture(self, prior: Floats, state: int) -> Mixture:
        logs, records = self._log_weights(prior), int(self.counts.sum())
        own = np.arange(records + 1)
        return _mixture(
            np.bincount(self._true[state], np.exp(logs - logs.max()), records + 1).astype(float), own, records - own
        )


def open_channel(counts: Floats, matrix: Floats, largest_size: float) -> Channel:
    """`largest_size` is that of the strongest prior that the channel will be asked about."""
    states = len(counts)
    wrong = matrix[~np.eye(states, dtype=bool)]
    if (wrong == wrong[0]).all() and wrong[0] <= matrix[0, 0] + 1e-15:
        return SymmetricChannel(counts, matrix)
    if states > 3:
        raise InputError(f"With {states} states the noise must be at most {1 - 1 / states:g}.")
    return MatrixChannel(counts, matrix, largest_size)


def _trimmed(first: int, terms: Floats) -> tuple[int, Floats]:
    kept = np.flatnonzero(terms > 1e-120 * terms.max())
    return first + int(kept[0]), terms[kept[0] : kept[-1] + 1]


def _convolved(one: tuple[int, Floats], other: tuple[int, Floats]) -> tuple[int, Floats]:
    return _trimmed(one[0] + other[0], np.convolve(one[1], other[1]))


def _mixture(weights: Floats, own: Ints, others: Ints) -> Mixture:
    kept = weights > _NEGLIGIBLE * weights.max()
    own, others = (np.broadcast_to(counts, weights.shape)[kept] for counts in (own, others))
    return Mixture(weights[kept] / weights[kept].sum(), own, others)
