import math
from dataclasses import replace

import pandas as pd
import pytest

import credalopt as co
from credalopt.decisions import robustness as module
from tests.oracles.decisions import zaffalon_infimum

ROW = pd.DataFrame({"x": ["a"] * 13 + ["b"] * 7})


@pytest.mark.parametrize("model", [co.LocalIDM(s=1), co.GlobalIDM(s=50)])
def test_the_largest_s_of_one_row_is_the_lead_in_counts(model):
    found = co.robustness(model.fit(ROW, "[x]"), "x")
    assert (found.parameter, found.choice, found.status) == ("s", "a", "exact")
    assert found.holds_at < 6 <= found.fails_at <= found.holds_at * 1.0002


def test_the_largest_contamination():
    found = co.robustness(co.MaximumLikelihood().fit(ROW, "[x]"), "x")
    assert found.parameter == "epsilon"
    assert found.holds_at < 0.3 / 1.3 <= found.fails_at <= found.holds_at * 1.0002


def test_the_largest_s_is_where_the_naive_test_turns():
    data = pd.DataFrame({"c": list("aaaaaabbbb"), "f": list("yyyyyynnny"), "g": list("yyyyynnnyy")})
    network = co.GlobalIDM().fit(data, "[c][f|c][g|c]")
    found = co.robustness(network, "c", given={"f": "y", "g": "y"}, rel_tol=1e-2, time_limit=None)
    assert found.status == "exact"
    infimum = [zaffalon_infimum(6, 4, [6, 5], [1, 2], s) for s in (found.holds_at, found.fails_at)]
    assert infimum[0] > 1 >= infimum[1] - 1e-9


def test_a_tie_never_holds_and_a_plainly_better_action_always_does():
    for model in (co.LocalIDM(), co.Laplace()):
        network = model.fit(ROW[6:], "[x]")
        tie = co.robustness(network, "x")
        assert (tie.choice, math.isnan(tie.holds_at), tie.status) == (None, True, "exact")
        assert "No single option" in repr(tie)
        sure = co.robustness(network, "x", utilities={"more": {"a": 2, "b": 2}, "less": {"a": 1, "b": 0}})
        assert (sure.choice, sure.holds_at >= 1, sure.fails_at) == ("more", True, math.inf)


def test_levels_that_stay_unproved_are_narrowed_from_both_sides(monkeypatch):
    def hesitant(network, *arguments, **options):
        found = co.decide(network, *arguments, **options)
        near = 5.5 < network.estimator.s < 6.5
        return replace(found, beaten_by={}, unproved=("b",), status="time_limit") if near else found

    monkeypatch.setattr(module, "decide", hesitant)
    found = co.robustness(co.LocalIDM().fit(ROW, "[x]"), "x", time_limit=None)
    assert found.status == "time_limit"
    assert (found.holds_at, found.fails_at) == pytest.approx((5.5, 6.5), abs=0.01)


def test_a_model_without_s_is_refused():
    with pytest.raises(co.InputError, match="no s or ε to vary"):
        co.robustness(co.LocalISSDM().fit(ROW, "[x]"), "x")
