"""A large network at its time limit."""

import itertools
import math
from functools import partial

import numpy as np
import pytest

import credalopt as co
from credalopt.inference import bounding
from credalopt.support import clock
from credalopt.support.clock import Deadline
from tests.oracles.priors import random_counts


class CountedDeadline(Deadline):
    """Is far past once a checkpoint has asked it so many times."""

    def __init__(self, asks):
        super().__init__()
        self._asks, self._most = itertools.count(), asks

    @property
    def overrun(self):
        if next(self._asks) >= self._most:
            self._seconds = 0
        return 1e9 * next(self._asks) if self.expired else -1.0

    def within(self, seconds):
        return self


@pytest.fixture(scope="module")
def naive():
    random, names = np.random.default_rng(0), [f"x{number}" for number in range(150)]
    data = co.Dataset([co.Variable.numbered(name, 2) for name in ["c", *names]], random.integers(2, size=(4000, 151)))
    network = co.LocalIDM().fit(data, "[c]" + "".join(f"[{name}|c]" for name in names))
    return network, dict.fromkeys(names, "0")


def test_wherever_a_query_is_cut_off_its_bounds_hold(naive):
    network, given = naive
    exact = network.bounds("c", given=given)["0"]
    results = [network.bounds("c", given=given, time_limit=CountedDeadline(asks), jobs=1) for asks in (0, 900, 10**6)]
    assert exact.exact
    assert [result.status for result in results[::2]] == ["time_limit", "exact"]
    assert math.isnan(results[0]["0"].lower_attained)
    for result in results:
        assert result["0"].lower <= exact.lower_attained <= exact.upper_attained <= result["0"].upper


def test_a_decision_that_is_cut_off_keeps_every_option(naive):
    decision = co.decide(naive[0], "c", given=naive[1], time_limit=CountedDeadline(0))
    assert (decision.status, decision.unproved) == ("time_limit", ("0", "1"))


@pytest.mark.parametrize("asks", [0, 40, 120, 400])
def test_wherever_a_contrast_is_cut_off_its_bounds_hold(asks, monkeypatch):
    monkeypatch.setattr("credalopt.support.clock._FREE_CHECKPOINTS", 0)
    network = co.GlobalIDM().fit(co.read_data("example:clinic.csv"), co.read_graph("example:clinic.bif"))
    ask = partial(network.contrast, "lung", state="yes", exposure="smoke", exposed="yes", measure="ratio", jobs=1)
    whole, cut = ask()["ratio"], ask(time_limit=CountedDeadline(asks))
    assert asks or cut.status == "time_limit"
    assert cut["ratio"].lower <= whole.lower_attained <= whole.upper_attained <= cut["ratio"].upper


@pytest.mark.parametrize("model", ["global-idm", "extreme-idm", "local-idm", "issdm", "likelihood"])
@pytest.mark.parametrize("asks", [0, 4, 12])
def test_the_most_entropy_is_still_bounded_when_cut_off(model, asks, monkeypatch):
    counts = random_counts(5, nodes=3, records=25)
    fit = lambda: co.make_estimator(model).fit_counts(co.FamilyCounts(counts.dag, counts.tables))  # noqa: E731
    whole = co.maximum_entropy(fit())
    monkeypatch.setattr("credalopt.support.clock._FREE_CHECKPOINTS", 0)
    cut = co.maximum_entropy(fit(), time_limit=CountedDeadline(asks))
    assert cut.entropy <= whole.bound + 1e-9
    assert whole.entropy - 1e-9 <= cut.bound < math.inf


def test_a_last_step_that_runs_long_loses_no_witness(naive, monkeypatch):
    (network, given), advance = naive, bounding.advance_searches
    expected = network.bounds("c", given=given, time_limit=None)["0"]

    def slow(*arguments):
        advance(*arguments)
        monkeypatch.setattr(clock, "_now", lambda: 13.0)

    monkeypatch.setattr(clock, "_now", lambda: 0.0)
    monkeypatch.setattr(clock, "_FREE_CHECKPOINTS", 0)
    monkeypatch.setattr(bounding, "advance_searches", slow)
    found = network.bounds("c", given=given, time_limit=10)["0"]
    assert (found.lower_attained, found.upper_attained) == (expected.lower_attained, expected.upper_attained)
    assert found.estimate == expected.estimate
