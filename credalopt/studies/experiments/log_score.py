"""The expected log score of estimates from a few records, when the chance was drawn from a Beta prior (Moral 2015)."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from scipy.special import betaln, gammaln, xlogy

from credalopt.multinomial.estimate import estimate
from credalopt.plots.curves import Panel
from credalopt.studies.experiments.result import Bench, Findings, standard_error
from credalopt.studies.rows import Row
from credalopt.support.arrays import Floats
from credalopt.support.limits import Limit

SIMULATED_SAMPLES = Limit("SIMULATED_SAMPLES", 20_000_000, "samples")
SAMPLE_RECORDS = Limit("SAMPLE_RECORDS", 10_000, "records in a sample")

_WEIGHTS = (0.1, 0.5, 1.0, 2.0, 10.0)


def prior_mismatch(
    bench: Bench, *, alphas: Sequence[float] = _WEIGHTS, records: int = 10, repeats: int = 10_000
) -> Findings:
    """The log score when the chance comes from one symmetric Beta prior and is estimated with another."""
    SAMPLE_RECORDS.check(records, "The experiment")
    estimates = {f"Beta({alpha:g}, {alpha:g})": _estimates(records, "dirichlet", prior=alpha) for alpha in alphas}
    return _findings(bench, estimates, alphas, records, repeats)


def maximum_entropy(
    bench: Bench,
    *,
    alphas: Sequence[float] = _WEIGHTS,
    gammas: Sequence[float] = (0.15, 0.5, 0.8),
    records: int = 10,
    repeats: int = 10_000,
) -> Findings:
    """The log score of Laplace's rule against the likelihood cut's member of maximum entropy."""
    SAMPLE_RECORDS.check(records, "The experiment")
    cuts = {f"cut, gamma={gamma:g}": _estimates(records, "likelihood", gamma=gamma) for gamma in gammas}
    return _findings(bench, {"Laplace": _estimates(records, "laplace"), **cuts}, alphas, records, repeats)


def _estimates(records: int, model: str, **parameters: float) -> Floats:
    """The estimate of both states, for each count of the first."""
    fitted = (estimate([seen, records - seen], model, **parameters) for seen in range(records + 1))  # type: ignore[arg-type]
    return np.array([list(row.maximum_entropy().values()) for row in fitted])


def _findings(
    bench: Bench, estimates: Mapping[str, Floats], alphas: Sequence[float], records: int, repeats: int
) -> Findings:
    SIMULATED_SAMPLES.check(repeats, "The experiment")
    rows = [row for own in bench.map(partial(_scores, estimates, repeats, bench.seed), alphas) for row in own]
    axis = "α of the true prior, Beta(α, α)"
    panels = [
        Panel.of(rows, "true_alpha", "log_score", "estimator", "Simulated", axis, "mean log score (nats)"),
        Panel.of(rows, "true_alpha", "regret", "estimator", "Exact loss against the true prior", axis, "regret (nats)"),
    ]
    return Findings(f"Expected log score: {repeats:,} samples of {records} records for each true prior", rows, panels)


def _scores(estimates: Mapping[str, Floats], repeats: int, seed: int, alpha: float) -> list[Row]:
    """A sample scores θ log θ̂ + (1 − θ) log (1 − θ̂). The exact mean sums over the beta-binomial counts."""
    records = len(next(iter(estimates.values()))) - 1
    random = np.random.default_rng([seed, *float(alpha).as_integer_ratio()])
    chances = random.beta(alpha, alpha, repeats)
    drawn, truths = random.binomial(records, chances), np.column_stack([chances, 1 - chances])

    counts = np.column_stack([np.arange(records + 1), np.arange(records, -1, -1)])
    ways = gammaln(records + 1) - gammaln(counts + 1).sum(axis=1)
    weights = np.exp(ways + betaln(*(counts + alpha).T) - betaln(alpha, alpha))
    posterior_means = (counts + alpha) / (records + 2 * alpha)

    def exact(table: Floats) -> float:
        return float(weights @ xlogy(posterior_means, table).sum(axis=1))

    rows = []
    for name, table in estimates.items():
        scores = xlogy(truths, table[drawn]).sum(axis=1)
        error = standard_error(scores) if np.isfinite(scores).all() else None
        simulated = {"log_score": float(scores.mean()), "standard_error": error}
        regret = round(exact(posterior_means) - exact(table), 14) + 0.0
        rows.append({"true_alpha": alpha, "estimator": name, **simulated, "exact": exact(table), "regret": regret})
    return rows
