import numpy as np
import pytest
from scipy import stats

from credalopt import estimate
from tests.oracles.priors import noisy_posterior, normalised

CONFUSION = np.array([[0.8, 0.15, 0.05], [0.1, 0.9, 0.0], [0.05, 0.25, 0.7]])


def symmetric(states, noise):
    return np.where(np.eye(states), 1 - noise, noise / (states - 1))


@pytest.mark.parametrize("channel", [{"noise": 0.1}, {"confusion": [[0.9, 0.1], [0.1 + 1e-12, 0.9 - 1e-12]]}])
@pytest.mark.parametrize(
    ("seen", "model", "parameters", "ends"),
    [
        ((1000, 0), "idm", {}, (0, 1)),
        ((1000, 0), "bounded-idm", {"t": 0.1}, (0.997867, 0.999888)),
        ((1000, 0), "likelihood", {"family": "idm", "gamma": 0.15}, (0.999671, 1)),
        ((14, 6), "bounded-idm", {"t": 0.1}, (0.657237, 0.850760)),
        ((14, 6), "likelihood", {"family": "idm", "gamma": 0.15}, (0.671205, 0.960396)),
    ],
)
def test_known_values(channel, seen, model, parameters, ends):
    found = estimate(seen, model, s=2, **parameters, **channel)[0]
    assert found.exact
    assert found[:2] == pytest.approx(ends, abs=5.1e-7)


@pytest.mark.parametrize(
    ("seen", "channel"),
    [
        ((3, 2), symmetric(2, 0.8)),
        ((3, 0, 2), CONFUSION),
        ((2, 1, 2), symmetric(3, 2 / 3)),
        ((2, 1, 0, 1), symmetric(4, 0.3)),
    ],
)
def test_one_prior_agrees_with_a_sum_over_all_true_states(seen, channel):
    prior, noise = np.linspace(0.01, 3, len(seen)), 1 - channel[0, 0]
    found = estimate(
        seen, "dirichlet", prior=prior, **{"confusion": channel} if channel is CONFUSION else {"noise": noise}
    )
    mean, likelihood = noisy_posterior(seen, channel, prior)
    assert found.lower == pytest.approx(mean, abs=1e-12)
    assert found.log_marginal_likelihood == pytest.approx(likelihood)


def test_both_channels_agree_at_a_thousand_records():
    nearly = normalised(symmetric(3, 0.2) + 1e-13 * np.arange(3))
    one, other = (estimate((650, 300, 50), "jeffreys", **way) for way in ({"noise": 0.2}, {"confusion": nearly}))
    assert one.lower == pytest.approx(other.lower, abs=1e-9)
    assert sum(one.lower) == pytest.approx(1, abs=1e-9)
    assert one.probability_between(0, 0.7, 0.73).lower == pytest.approx(other.probability_between(0, 0.7, 0.73).lower)


def test_the_probability_of_an_interval_agrees_with_integration():
    theta = (np.arange(20_000) + 0.5) / 20_000
    density = stats.binom.pmf(14, 20, 0.1 + 0.8 * theta)
    found = estimate((14, 6), "laplace", noise=0.1).probability_between(0, 0.6, 0.8)
    assert found.lower == pytest.approx(density[abs(theta - 0.7) < 0.1].sum() / density.sum(), abs=1e-7)


def test_the_idm_stays_vacuous_while_the_others_learn():
    channel = [[0.9, 0.1], [0.15, 0.85]]
    for model, parameters in (("bounded-idm", {}), ("likelihood", {"family": "idm"}), ("likelihood", {})):
        few, many = (estimate(seen, model, confusion=channel, **parameters) for seen in ((7, 3), (700, 300)))
        assert few.probability_between(0, 0.67, 0.8).lower < 0.4
        assert many.probability_between(0, 0.67, 0.8).lower > 0.98
    vacuous = estimate((700, 300, 20, 0, 5), noise=0.1)
    assert set(vacuous.values()) == {(0, 1, True)}
    assert estimate((700, 300), confusion=channel).probability_between(0, 0.01, 0.99).lower == 0


def test_a_zero_in_the_channel_lets_the_idm_learn():
    found = estimate((70, 30), confusion=[[1, 0], [0.2, 0.8]])[0]
    assert found.lower == 0
    assert found.upper < 0.7


def test_with_three_states_the_ends_are_only_attained():
    seen = (1, 1, 1)
    priors = 0.1 + 0.17 * np.array([(a, b, 10 - a - b) for a in range(11) for b in range(11 - a)])
    means, likelihoods = map(np.array, zip(*(noisy_posterior(seen, CONFUSION, prior) for prior in priors), strict=True))
    found = estimate(seen, "bounded-idm", t=0.1, confusion=CONFUSION)
    assert not found.exact
    assert "attained" in repr(found)
    assert found.lower + found.upper == pytest.approx([*means.min(axis=0), *means.max(axis=0)], abs=1e-3)

    kept, cut = (
        means[likelihoods > likelihoods.max() - 0.5],
        estimate(seen, "likelihood", family="idm", confusion=CONFUSION),
    )
    assert ((cut.lower < kept) & (kept < cut.upper)).all()


def test_the_degenerate_cut_is_the_direct_one_pulled_back_through_the_channel():
    direct, noisy = estimate((600, 300, 100), "likelihood"), estimate((600, 300, 100), "likelihood", noise=0.1)
    assert noisy.lower + noisy.upper == pytest.approx((np.array(direct.lower + direct.upper) - 0.05) / 0.85, abs=1e-6)
    assert estimate((14, 6), "mle", noise=0.1).lower == pytest.approx([0.75, 0.25], abs=1e-7)
